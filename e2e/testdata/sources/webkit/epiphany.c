// A stand-in for the browser, whose child loads WebKit late.
//
//   epiphany FRAMES   draws that many frames
//   epiphany URL      draws for a minute, in a process named as WebKit's is
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int frames = atoi(argv[1]), status;
    if (fork()) {
        wait(&status);
        return status != 0;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (strchr(argv[1], ':')) {
        prctl(PR_SET_NAME, "WebKitWebProcess");
        frames = 6000;
    }
    void (*animate)(int) = dlsym(dlopen("libwebkitgtk-6.0.so.4", RTLD_NOW), "animate");
    puts("loaded");
    fflush(stdout);
    animate(frames);
}
