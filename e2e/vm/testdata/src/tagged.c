/* Passes a pointer with a tag in its top byte, as allocators on phones do. */
struct item { int count; const char *name; };

__attribute__((noipa)) void show(struct item *item) {}

int main(void) {
    struct item item = {41, "tea"};
    show((struct item *)((unsigned long)&item | 0x2aul << 56));
}
