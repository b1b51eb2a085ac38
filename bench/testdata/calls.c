// calls FUNCTION N: call a function N times, and say what that cost.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// In assembly, so that the first instruction does not depend on the compiler.
void plain(void), guarded(void);
#define FUNCTION(name, first)                                              \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name  \
            ":\n.cfi_startproc\n" first "push %rbp\n.cfi_def_cfa_offset 16\n" \
            "pop %rbp\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n.size " #name ", .-" #name)
FUNCTION(plain, "");
FUNCTION(guarded, "endbr64\n");

static long long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 64;
    void (*function)(void) = strcmp(argv[1], "plain") ? guarded : plain;
    long calls = atol(argv[2]);
    long long start = now(CLOCK_MONOTONIC);
    for (long i = 0; i < calls; i++)
        function();
    printf("call_ns=%lld cpu_ns=%lld\n", (now(CLOCK_MONOTONIC) - start) / calls, now(CLOCK_PROCESS_CPUTIME_ID));
}
