// Functions with each way of ending, for a shared library.
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, visibility("protected")))

volatile int sink;
int elsewhere(int);
extern int (*const table[])(int);

KEEP int leaf(int n) { sink = n; return n * 3; }
KEEP int calls_leaf(int n) { return leaf(n) + leaf(n + 1); }
KEEP int calls_back(int (*f)(int)) { return f(1) + 1; }

KEEP int jumps_to_leaf(int n) { return leaf(n + 1); }
KEEP int jumps_to_strcmp(const char *a) { return strcmp(a, a + 1); }
KEEP int jumps_to_sleep(int n) { return usleep(n + 1); }
KEEP int jumps_elsewhere(int n) { return elsewhere(n + 1); }
KEEP int jumps_back(int (*f)(int)) { sink = leaf(1); return f(2); }
KEEP int jumps_by_table(int n) { return table[n](n); }
KEEP void never_returns(void) { abort(); }

// Another file may supply this one, so calls to it go through the linkage table.
__attribute__((noinline)) int exported(int n) { return elsewhere(n) + 2; }
KEEP int jumps_to_exported(int n) { return exported(n + 1); }

#define CASES(n) \
    switch (n) { \
    case 0: sink = 9; break; case 1: sink += 7; break; case 2: sink ^= 5; break; case 3: sink *= 3; break; \
    case 4: sink |= 8; break; case 5: sink -= 2; break; case 6: sink &= 6; break; case 7: sink <<= 1; break; \
    case 8: sink = n * sink; break; case 9: sink /= 3; break; case 10: sink = -sink; break; case 11: sink %= 7; break; \
    }

KEEP int switches(int n) { CASES(n) return sink; }
KEEP int switches_and_jumps(int n, int (*f)(int)) { CASES(n) return f(n); }
KEEP int interprets(const char *op) {
    static const void *const labels[] = {&&add, &&twice, &&done};
    int value = 0;
    goto *labels[(int)*op++];
add: value++; goto *labels[(int)*op++];
twice: value *= 2; goto *labels[(int)*op++];
done: return value;
}

static int wide(int n) { return n + 1; }
static int narrow(int n) { return n + 2; }
int portable(int n) { return n + 3; }
static int (*choose(void))(int) { return sink > 1 ? wide : sink ? narrow : portable; }
static int (*pick(void))(int) { return choose(); }
int picked(int) __attribute__((ifunc("pick")));
static int (*const variants[])(int) = {wide, narrow, 0};
static int (*look_up(void))(int) { return variants[sink]; }
int looked_up(int) __attribute__((ifunc("look_up")));
