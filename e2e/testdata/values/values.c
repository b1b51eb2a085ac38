/* check.star explains the comments. */
#include <stdarg.h>
#include <stdbool.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

volatile long sink;
volatile int one = 1;
void *volatile escape;

enum mood { LOW = -2, HIGH = 7 };
struct size { short w, h; };
struct node {
    char name[4];
    const char *title;
    struct size size;
    int grid[2][3];
    float ratio;
    unsigned low : 3, high : 20;
    int negative : 5;
    union { long whole; unsigned char bytes[8]; };
    struct node *next;
};
struct pair { long a, b; };
struct mixed { double d; int i, j; };
struct big { long w[4]; };

int counter = -5;
static char greeting[] = "hello";
struct size screen = {640, 480};
long zeroed[4];
_Thread_local int own;

//: scalars {"c": [-3], "u": [65535], "i": [-42], "l": [-9000000000], "b": [true], "m": [-2], "s": ["text"], "last": [200], "retval": [-7]}
//: scalars {"counter": [-5], "greeting": ["hello"], "screen.h": [480], "zeroed[3]": [33], "arg2:s32": [-42]}
//! scalars {"own": "thread-local", "countr": "did you mean counter?", "i.x": "has no members", "*i": "not a pointer", "i:string": "only a pointer"}
APART short scalars(signed char c, unsigned short u, int i, long l, bool b, enum mood m, const char *s, unsigned char last) {
    sink = c + u + i + l + b + m + s[one] + last + greeting[one]++ + own++;
    return -7 * one;
}

//: members {"n->name": ["abcd", null], "n->title": ["first", null], "n->size.h": [-4, null], "n->grid[1][2]": [6, null], "n->ratio": [1.5, null]}
//: members {"n->low": [5, null], "n->high": [99999, null], "n->negative": [-9, null], "n->bytes[1]": [2, null], "n->next->size.w": [8, null], "n->next->next->low": [null, null], "n->next->title": [null, null], "retval": ["first", null]}
//! members {"n->sise": "did you mean size?", "n->size": "as in n->size.w", "n->grid[2][0]": "no element 2", "*n": "not a single value"}
APART const char *members(struct node *n) { return n ? n->title : 0; }

//: by_value {"p.b": [2], "x.j": [5], "b.w[2]": [8], "z.h": [-11], "after": [12]}
//? by_value {"x.d": [0.25], "f": [2.5]}
APART void by_value(struct pair p, struct mixed x, struct big b, float f, struct size z, int after) {
    escape = &p, escape = &x, escape = &b, escape = &z;
    sink = f + after;
}

//: address_taken {"i": [3], "j": [4], "retval": [7]}
APART int address_taken(int i, int j) {
    escape = &i; //? @ {"i": [3]}
    return i + j;
}

//? overwritten {"i": [3]}
APART void overwritten(int i, int j) {
    i = j;
    escape = &i;
}

//: changed_at_once {"n": [20]}
APART void changed_at_once(int n) {
    n += 5;
    sink = n * 3;
}

//: loops_first {"n": [3, 2], "arg0:s32": [3, 2], "retval": [9, 9]}
//? loops_first {"step": [0.5, 1.5], "n": [3, 2], "retval": [9, 9]}
APART int loops_first(int n, double step) {
    do {
        sink += step;
    } while (--n > 0);
    return 9 * one;
}

//: variadic {"count": [2], "retval": [30]}
APART int variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    int total = va_arg(list, int);
    total += count > 1 ? va_arg(list, double) : 0;
    va_end(list);
    return total;
}

//: stacked {"i": [9], "j": [-10], "a": [1]}
APART long stacked(long a, long b, long c, long d, long e, long f, long g, long h, long i, int j) {
    char room[100];
    escape = room;
    changed_at_once(20);
    return a + b + c + d + e + f + g + h + i + j;
}

//? specialised {"mode": [4, 4], "label": ["fixed", "fixed"]}
//: specialised {"value": [6, 7]}
static __attribute__((noinline)) void specialised(int mode, const char *label, int value) {
    sink = mode * value + label[value % 3];
}

//? inlined folded {"v": [5, 31]}
static inline __attribute__((always_inline)) void folded(int v) { sink += v; }

//! locals {"total": "", "retval": "floating-point"}
APART double locals(int seed) {
    int total = seed * one * 7;
    folded(5);
    scalars(-3, 65535, -42, -9000000000, true, LOW, "text", 200);
    escape = 0;
    escape = (void *)members(escape);
    return total;
}

APART void lines(int seed) {
    static int calls = 40;
    int total = seed * one * 7;
    struct size s = {one, seed};
    escape = &s, escape = &calls;
    folded(seed + 28);
    __asm__ volatile("nop" ::: "memory");
    sink = total; //? @ {"total": [21], "s.h": [3], "calls": [40]}
    sink = total + 1;
}

//! nothing {"retval": "returns nothing"}
APART void nothing(void) { sink = 0; }

int main(void) {
    struct node second = {.size = {8, 9}};
    struct node first = {{'a', 'b', 'c', 'd'}, "first", {3, -4}, {{1, 2, 3}, {4, 5, 6}}, 1.5, 5, 99999, -9, {0x0201}, &second};
    zeroed[3] = 33 * one;
    escape = &counter, escape = &screen, escape = zeroed;
    escape = (void *)members(&first);
    by_value((struct pair){1, 2}, (struct mixed){0.25, 4, 5}, (struct big){{6, 7, 8, 9}}, 2.5, (struct size){10, -11}, 12);
    sink = address_taken(3, 4);
    overwritten(3, 4);
    sink = loops_first(3, 0.5);
    sink = loops_first(2, 1.5);
    sink = variadic(2, 10, 20.0);
    sink = stacked(1, 2, 3, 4, 5, 6, 7, 8, 9, -10);
    specialised(4, "fixed", 6 * one);
    specialised(4, "fixed", 7 * one);
    sink = locals(2);
    lines(3);
    nothing();
}
