// Two fibers are each inside dispatch(), which ends by jumping through a
// pointer, and they return in the order that they entered. They switch by
// ucontext or, with -DASSEMBLY, by the program's own code.
#include <stdio.h>
#include <ucontext.h>

int dispatch(int (*handler)(int), int id);

enum { FIBERS = 2, BOSS = FIBERS, ROOM = 65536 };
static char stacks[FIBERS][ROOM] __attribute__((aligned(16)));
static int starting;
static void body(void);

#ifdef ASSEMBLY
static void *saved[FIBERS + 1];
void transfer(void **from, void *to);
#ifdef __x86_64__
enum { SAVED_WORDS = 8, RESUME_WORD = 6 };
__asm__(".text\ntransfer: push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp,(%rdi); mov %rsi,%rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");
#else
enum { SAVED_WORDS = 12, RESUME_WORD = 1 };
__asm__(".text\ntransfer: stp x29,x30,[sp,-96]!; stp x19,x20,[sp,16]; stp x21,x22,[sp,32]\n"
        "stp x23,x24,[sp,48]; stp x25,x26,[sp,64]; stp x27,x28,[sp,80]\n"
        "mov x9,sp; str x9,[x0]; mov sp,x1\n"
        "ldp x19,x20,[sp,16]; ldp x21,x22,[sp,32]; ldp x23,x24,[sp,48]; ldp x25,x26,[sp,64]\n"
        "ldp x27,x28,[sp,80]; ldp x29,x30,[sp],96; ret\n");
#endif
static void create(int id) {
    void **frame = (void **)(stacks[id] + ROOM) - SAVED_WORDS;
    frame[RESUME_WORD] = body;
    saved[id] = frame;
}
static void pass(int from, int to) { transfer(&saved[from], saved[to]); }
#else
static ucontext_t saved[FIBERS + 1];
static void create(int id) {
    getcontext(&saved[id]);
    saved[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = ROOM};
    makecontext(&saved[id], body, 0);
}
static void pass(int from, int to) { swapcontext(&saved[from], &saved[to]); }
#endif

static int wait_turn(int id) {
    pass(id, BOSS);
    return 100 + id;
}

static void body(void) {
    int id = starting;
    printf("%d\n", dispatch(wait_turn, id));
    pass(id, BOSS);
}

int main(void) {
    for (int id = 0; id < FIBERS; id++) create(id);
    for (int round = 0; round < 2; round++)
        for (starting = 0; starting < FIBERS; starting++) pass(BOSS, starting);
    return 0;
}
