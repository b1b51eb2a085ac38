// Each macro adds one thing that a program may do. With NONE, it does only
// what looks like a danger and is not.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>

void use(void *);
void *volatile kept;
jmp_buf back;

#if defined NONE
void varies(int n) {
    for (int i = 1; i < n; i++) { char room[i]; use(room); }
    use(__builtin_alloca(n));
}

void aligns(int n) {
    char wide[64] __attribute__((aligned(64)));
    for (int i = 1; i < n; i++) { char room[i]; use(room); use(wide); }
}

void roomy(void) { char room[100000]; use(room); }

void calls_readers(void) {
    if (!setjmp(back)) kept = dlsym(RTLD_NEXT, "puts");
}
#elif defined CONTEXTS
void switches(ucontext_t *from, ucontext_t *to) { swapcontext(from, to); kept = 0; }
#elif defined BOOST
void jump_fcontext(void *, void *);
void switches(void *to) { jump_fcontext(to, 0); }
#elif defined ASSEMBLY && defined __x86_64__
void switches(void **from, void **to) { __asm__ volatile("mov %%rsp,(%0); mov (%1),%%rsp" : : "r"(from), "r"(to)); }
#elif defined ASSEMBLY
void switches(void **from, void **to) {
    __asm__ volatile("mov x9,sp; str x9,[%0]; ldr x9,[%1]; mov sp,x9" : : "r"(from), "r"(to) : "x9");
}
#elif defined REGISTER && defined __x86_64__
void switches(void *to) { __asm__ volatile("mov %%rsp,%%r8; mov %0,%%rsp" : : "r"(to) : "r8"); }
#elif defined REGISTER
void switches(void *to) { __asm__ volatile("mov x9,sp; mov sp,%0" : : "r"(to) : "x9"); }
#elif defined SHIFTS && defined __x86_64__
void switches(long by) { __asm__ volatile("add %0,%%rsp; add %0,%%rbp" : : "r"(by)); }
#elif defined SHIFTS
void switches(long by) { __asm__ volatile("add sp,sp,%0; add x29,x29,%0" : : "r"(by)); }
#elif defined CANCELS
void cancels(pthread_t thread) { pthread_cancel(thread); }
#elif defined IN_DATA
void *(*finder)(void *, const char *) = dlsym;
#elif defined IN_CODE
void hands_over(void) { use(dlsym); kept = 0; }
#elif defined OWN_READER
void *who_called(void) { return __builtin_return_address(0); }
#endif
