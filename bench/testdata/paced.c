// paced SECONDS: call a function 100,000 times a second. Every 200,000th call is slow.
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) long serve(long n) { return n % 200000 == 199999 ? usleep(40000) + n : n; }

int main(int argc, char **argv) {
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (long n = 0; n < 100000 * atol(argv[1]);) {
        for (int i = 0; i < 1000; i++)
            serve(n++);
        next.tv_nsec += 10000000;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
}
