// work calls outer() four times. Each call of it calls inner() twice, and the
// fourth takes long enough to cross several of follow()'s windows.
// work N first calls dive(N), which recurses and sleeps at each level.
#include <stdlib.h>
#include <unistd.h>

__attribute__((noipa)) int inner(const char *kind, int micros) {
    usleep(micros);
    return micros > 1000;
}

__attribute__((noipa)) int outer(int round) {
    return inner("short", 100) + inner(round % 2 ? "odd" : "even", round == 4 ? 350000 : 2000);
}

__attribute__((noipa)) int dive(int depth) {
    usleep(20000);
    return depth > 1 ? dive(depth - 1) + 1 : 1;
}

int main(int argc, char **argv) {
    if (argc > 1)
        dive(atoi(argv[1]));
    for (int round = 1; round <= 4; round++)
        outer(round);
    return 0;
}
