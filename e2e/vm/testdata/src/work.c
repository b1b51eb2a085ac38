#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

int scale(int n);
int through(int (*callback)(int), int n);

struct shape {
    short id;
    struct { float w, h; } size;
    const char *name;
};

volatile int sink;
int generation = 9;

KEEP void tick(void) { sink++; }
KEEP void unused(void) { sink--; }
KEEP int fib(int n) { return n < 2 ? n : (sink = fib(n - 1)) + fib(n - 2); }
KEEP int negate(int n) { return -n; }
KEEP int draw(int layer, const struct shape *shape, const char *label) { return layer + shape->id + label[0]; }
KEEP long many(long a, long b, long c, long d, long e, long f, long g, long h, long ninth, int tenth) {
    return a + b + c + d + e + f + g + h + ninth + tenth;
}
KEEP int leaf(int n) { return n + sink; }
KEEP int inner(int n) { return leaf(n) + 1; }
KEEP int outer(int n) { return through(inner, n) + 1; }

static void *ticks(void *result) {
    for (int i = 0; i < 100; i++)
        tick();
    return result;
}

// With an argument, it says when it is ready and waits for that file to appear.
int main(int argc, char **argv) {
    if (argc > 1) {
        puts("ready");
        fflush(stdout);
        while (access(argv[1], F_OK))
            usleep(10000);
    }
    pthread_t thread;
    pthread_create(&thread, 0, ticks, 0);
    pthread_join(thread, 0);
    if (fork() == 0)
        _exit(ticks(0) != 0);
    wait(0);
    ticks(0);

    struct shape shape = {-7, {1.5f, 20.25f}, "box"};
    // The kernel cannot fetch from a page that the program has yet to touch.
    const char *volatile label = "hello";
    sink = label[0] + shape.name[0] + *(volatile int *)&generation;
    draw(-42, &shape, label);
    many(1, 2, 3, 4, 5, 6, 7, 8, 9, -10);
    negate(5);
    outer(1);

    size_t (*volatile length)(const char *) = strlen;
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    static char from[777], to[777];
    for (int i = 0; i < 3; i++) {
        length("a needle");
        copy(to, from, sizeof to);
    }
    int sum = scale(10);
    sum += scale(20);
    printf("%d %d\n", fib(6), sum);
}
