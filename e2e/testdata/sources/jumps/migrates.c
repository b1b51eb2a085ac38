// A fiber enters serve() on one thread, and returns from it on another, which
// then enters it again for the first thread to finish.
#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>
static ucontext_t boss, fiber;
static char stack[65536];
__attribute__((noipa)) int pauses(int id) { swapcontext(&fiber, &boss); return id + 100; }
__attribute__((noipa)) int serve(int id) { return pauses(id); }
static void body(void) { for (int id = 1; id <= 2; id++) printf("%d\n", serve(id)); }
static void *resume(void *unused) { swapcontext(&boss, &fiber); return unused; }
int main(void) {
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &boss;
    makecontext(&fiber, body, 0);
    resume(0);
    pthread_t other;
    pthread_create(&other, 0, resume, 0);
    pthread_join(other, 0);
    resume(0);
    return 0;
}
