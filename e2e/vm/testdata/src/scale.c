#ifndef FACTOR
#define FACTOR 3
#endif

__attribute__((noipa)) static int scale_wide(int n) { return n * FACTOR; }
static void *pick_scale(void) { return scale_wide; }
int scale(int n) __attribute__((ifunc("pick_scale")));

__attribute__((noipa)) int through(int (*callback)(int), int n) { return callback(n) + 1; }
