// fifos LENGTH... calls mkfifo, in vain, with a path of each length.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        int length = atoi(argv[i]);
        mkfifo(memset(calloc(length + 1, 1), '/', length), length);
    }
    return 0;
}
