// nested N: make N calls, half of them of outer() and half, from there, of inner().
#include <stdlib.h>

__attribute__((noipa)) int inner(int kind) { return kind + 1; }

__attribute__((noipa)) int outer(int kind) { return 2 * inner(kind); }

int main(int argc, char **argv) {
    if (argc != 2)
        return 64;
    for (long i = atol(argv[1]) / 2; i > 0; i--)
        outer(i % 100);
}
