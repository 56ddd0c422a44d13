/* Forbids itself the cycle counter, and goes on allocating, in a thread and a child too. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static void *churn(void *unused) {
    for (int i = 0; i < 100000; i++)
        free(malloc(100));
    return NULL;
}

int main(void) {
    churn(NULL);
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV))
        return 1;
    pthread_t thread;
    pthread_create(&thread, NULL, churn, NULL);
    churn(NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(churn(NULL) != NULL);
    int status;
    wait(&status);
    return status != 0;
}
