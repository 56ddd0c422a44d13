/* Reads the clock in a loop until its input is ready, and prints the longest time, in seconds,
 * between two readings. */
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    double longest = 0, last = now();
    for (int is_ending = 0; !is_ending;) {
        is_ending = poll(&(struct pollfd){0, POLLIN}, 1, 0);
        double next = now();
        longest = next - last > longest ? next - last : longest;
        last = next;
    }
    printf("%f\n", longest);
}
