// Handles a signal on an alternate stack in the heap, in static data, and within its own stack.
#include <signal.h>
#include <stdlib.h>
#define KEEP __attribute__((noipa))
enum { size = 1 << 16 };
volatile int sink;
char fixed[size];
KEEP void leaf(void) { sink++; }
KEEP void handler(int number) { leaf(); sink++; }
KEEP void interrupted(void) { raise(SIGUSR1); sink++; }
KEEP void on(void *room, size_t bytes) {
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = bytes}, 0);
    interrupted();
    sink++;
}
int main(void) {
    char local[size / 2];
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
    on(malloc(size), size);
    on(fixed, size);
    on(local, sizeof local);
    return 0;
}
