#include "cli/interruption.h"

#include <glib.h>

volatile sig_atomic_t interruption, interruption_is_from_terminal;

static void note(int number, siginfo_t *info, void *context) {
    interruption_is_from_terminal = info->si_code == SI_KERNEL;
    interruption = number;
}

void interruption_catch(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction before,
            noting = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_RESTART};
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &noting, NULL);
    }
}
