// Cancels a thread that is inside naps(), and says whether it cleaned up.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
extern "C" int naps(int);
static int cleaned;
static sem_t started;
struct Guard { ~Guard() { cleaned++; } };
static void *worker(void *) {
    Guard guard;
    sem_post(&started);
    naps(1000000000);
    return nullptr;
}
int main() {
    pthread_t thread;
    sem_init(&started, 0, 0);
    pthread_create(&thread, nullptr, worker, nullptr);
    sem_wait(&started);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    printf("cleaned up %d\n", cleaned);
}
