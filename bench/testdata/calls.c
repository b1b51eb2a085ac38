// calls FUNCTION N [PROCESSES]: call a function N times in each process, or for
// N seconds if N ends in s, and say what that cost.
// calls beside N: call plain N times, then run a child that times its own calls.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// In assembly, so that the first instruction does not depend on the compiler.
void plain(void), guarded(void);
#define FUNCTION(name, first)                                              \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name  \
            ":\n.cfi_startproc\n" first "push %rbp\n.cfi_def_cfa_offset 16\n" \
            "pop %rbp\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n.size " #name ", .-" #name)
FUNCTION(plain, "");
FUNCTION(guarded, "endbr64\n");

static void fill(char *room) { room[0] = 0; }
void (*volatile filler)(char *) = fill;
// This one begins with a push, and the next with a sub, which must be stepped.
__attribute__((noipa)) void ordinary(void) {
    char room[32];
    void (*chosen)(char *) = filler;
    chosen(room);
    chosen(room + 1);
}
__attribute__((noipa)) void roomy(void) {
    char room[32];
    filler(room);
}

static long long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long children_cpu(void) {
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    long long seconds = used.ru_utime.tv_sec + used.ru_stime.tv_sec;
    return (seconds * 1000000 + used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000;
}

static long repeat(void (*function)(void), long calls) {
    for (long i = 0; i < calls; i++)
        function();
    return calls;
}

static int beside(char *self, long calls) {
    printf("truth=%ld\n", repeat(plain, calls));
    fflush(stdout);
    if (fork() == 0)
        _exit(execl(self, self, "plain", "200000", NULL));
    return wait(NULL) < 0;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 64;
    long n = atol(argv[2]), calls = 0;
    if (strcmp(argv[1], "beside") == 0)
        return beside(argv[0], n);
    void (*functions[])(void) = {plain, guarded, ordinary, roomy};
    void (*function)(void) = functions[strcspn("pgor", (char[]){argv[1][0], 0}) % 4]; // by its first letter
    int processes = argc > 3 ? atoi(argv[3]) : 1;
    for (int i = 1; i < processes; i++)
        if (fork() == 0)
            _exit(repeat(function, n) != n);

    long long start = now(CLOCK_MONOTONIC);
    if (strchr(argv[2], 's'))
        while (now(CLOCK_MONOTONIC) - start < n * 1000000000LL)
            calls += repeat(function, 1000);
    else
        calls = repeat(function, n);
    long long each = (now(CLOCK_MONOTONIC) - start) / calls;
    while (wait(NULL) > 0)
        continue;
    long long cpu = now(CLOCK_PROCESS_CPUTIME_ID) + children_cpu();
    printf("truth=%ld call_ns=%lld cpu_ns=%lld\n", calls * processes, each, cpu);
}
