// split knows where the time of each of its calls goes, and prints that as JSON:
// its CPU time by the thread's clock, and how often it gave up the CPU.
// It makes many quick calls of work(), and one each that spins, naps, reads a
// pipe, and spins beside a rival on the same CPU.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int ends[2], ready[2];

static long now(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}

static void spin(long nanoseconds) {
    for (long end = now(CLOCK_THREAD_CPUTIME_ID) + nanoseconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

__attribute__((noipa)) void work(const char *how) {
    char byte;
    if (!strcmp(how, "quick"))
        return;
    long cpu = now(CLOCK_THREAD_CPUTIME_ID), slept = sleeps();
    if (!strcmp(how, "nap"))
        usleep(250000);
    else if (!strcmp(how, "pipe"))
        write(ready[1], "", 1), read(ends[0], &byte, 1);
    else
        spin(110000000);
    printf("{\"how\": \"%s\", \"cpu\": %ld, \"sleeps\": %ld}\n", how, now(CLOCK_THREAD_CPUTIME_ID) - cpu, sleeps() - slept);
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pipe(ends);
    pipe(ready);
    setvbuf(stdout, NULL, _IOFBF, 0);
    for (int i = 0; i < 100; i++)
        work("quick");
    work("spin");
    work("nap");

    pid_t rival = fork();
    if (rival == 0) {
        read(ready[0], &(char){0}, 1);
        usleep(200000);
        write(ends[1], "", 1);
        spin(60000000000);
        _exit(0);
    }
    work("pipe");
    work("rival");
    kill(rival, SIGKILL);
    wait(NULL);
}
