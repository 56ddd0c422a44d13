/* A toy service with two memory faults, for docs/memory.md. It serves requests for a second. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct session {
    struct session *next;
    char *basket;
};

static struct session *sessions; /* nothing ever takes one out */

static void open_session(void) {
    struct session *session = malloc(sizeof *session);
    if (!session)
        abort();
    session->basket = calloc(1, 4096);
    session->next = sessions;
    sessions = session;
}

static size_t render(int request) {
    char *page = malloc(16384);
    if (!page)
        abort();
    int length = snprintf(page, 16384, "<p>Request %d</p>", request);
    if (request % 500 == 499)
        return 0; /* NOLINT: this way out forgets the page */
    free(page);
    return (size_t)length;
}

int main(void) {
    size_t sent = 0;
    for (int request = 0; request < 2000; request++) {
        open_session();
        for (int part = 0; part < 10; part++)
            sent += render(request);
        usleep(400);
    }
    printf("%zu bytes sent\n", sent);
}
