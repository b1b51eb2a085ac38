// ticker N calls tick(1) to tick(N), and never calls unused().
// ticker N FILE first creates FILE and waits for it to go, then does the same.
// ticker -1 calls tick() every millisecond until it is stopped.
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int tick(int n);
#ifndef LIBRARY
__attribute__((noipa)) int tick(int n) { return 2 * n; }
__attribute__((noipa)) int unused(int n) { return 3 * n; }
#endif

int main(int argc, char **argv) {
    int calls = atoi(argv[1]);
    if (argc > 2) {
        close(creat(argv[2], 0666));
        while (access(argv[2], F_OK) == 0)
            usleep(1000);
    }
    for (int n = 1; n <= calls || calls < 0; n++) {
        tick(n);
        if (calls < 0)
            usleep(1000);
    }
    return 0;
}
