/* Makes the tracer read the loader's list while that is hard.
 *
 *     unloading PLUGIN race COUNT   another thread loads and unloads the plug-in COUNT times
 *     unloading PLUGIN held         another thread stays inside dl_iterate_phdr
 *     unloading PLUGIN forked       the same, and a forked child reads the list
 *
 * The tracer reads the list when root calls chroot, and when it meets code that has no name. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *plugin;
static _Atomic long loads;
static _Atomic bool is_inside;

static void *load_and_unload(void *unused) {
    for (;; loads++) {
        void *library = dlopen(plugin, RTLD_NOW);
        void (*allocate)(void) = dlsym(library, "allocate");
        allocate();
        dlclose(library);
    }
    return NULL;
}

static int stay(struct dl_phdr_info *info, size_t size, void *unused) {
    for (is_inside = true;;)
        pause();
    return 0;
}

static void *hold_list(void *unused) {
    dl_iterate_phdr(stay, NULL);
    return NULL;
}

static void make_tracer_read_list(void) {
    /* push %rax; call *%rsi; pop %rcx; ret */
    static const unsigned char code[] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
    static unsigned char *page;
    static size_t used = 4096;
    if (used == 4096) {
        page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                    0);
        used = 0;
    }
    void *(*unnamed)(size_t, void *(*)(size_t)) = memcpy(page + used, code, sizeof code);
    used += 8;
    free(unnamed(10, malloc));
    for (int i = 0; i < 20 && chroot("/") == 0; i++)
        continue;
}

int main(int count, char **arguments) {
    plugin = arguments[1];
    pthread_t thread;
    if (strcmp(arguments[2], "race") == 0) {
        pthread_create(&thread, NULL, load_and_unload, NULL);
        while (loads < atol(arguments[3]))
            make_tracer_read_list();
    } else {
        dlopen(plugin, RTLD_NOW);
        pthread_create(&thread, NULL, hold_list, NULL);
        while (!is_inside)
            usleep(100);
        int status = 0;
        if (strcmp(arguments[2], "forked") == 0 && fork() != 0)
            _exit(wait(&status) < 0 || status != 0);
        make_tracer_read_list();
    }
    puts("done");
    fflush(stdout);
    _exit(0);
}
