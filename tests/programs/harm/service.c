/* Does a little of all that makes the tracer call the kernel: it allocates in threads and in a
 * signal handler, loads a library, forks, kills, execs and runs out of descriptors. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static void *churn(void *unused) {
    for (int i = 0; i < 30000; i++)
        free(malloc(100));
    return NULL;
}

static void handler(int number) { churn(NULL); }

int main(int count, char **words) {
    if (count == 1)
        return execl(words[0], words[0], "again", NULL);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, churn, NULL);
        pthread_join(thread, NULL);
    }
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    dlclose(dlopen("libm.so.6", RTLD_NOW));
    pid_t child = fork();
    if (child == 0)
        _exit(churn(NULL) || raise(SIGSTOP));
    waitpid(child, NULL, WUNTRACED);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
    churn(NULL);
    puts("done");
}
