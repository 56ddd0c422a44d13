/* Three threads: one allocates under the loader's lock, one loads and unloads a plug-in, and one
 * allocates from ever new stacks. Prints "function allocations bytes leaked_bytes". */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "case.h"

static long callbacks;

CASE int in_callback(struct dl_phdr_info *info, size_t size, void *unused) {
    CHURN(1, 8);
    callbacks++;
    return 0;
}

static void *iterate(void *unused) {
    for (int i = 0; i < 20000; i++)
        dl_iterate_phdr(in_callback, NULL);
    return NULL;
}

static void *load(void *path) {
    for (int i = 0; i < 500; i++) {
        void *plugin = dlopen(path, RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "plugin_work"))(2);
        dlclose(plugin);
    }
    return NULL;
}

CASE void branch(int depth) {
    if (depth == 0) {
        CHURN(1, 4);
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
    keep(NULL);
}

int main(int argc, char **argv) {
    pthread_t iterator, loader;
    pthread_create(&iterator, NULL, iterate, NULL);
    pthread_create(&loader, NULL, load, argv[1]);
    branch(16);
    pthread_join(iterator, NULL);
    pthread_join(loader, NULL);
    printf("in_callback %ld %ld 0\nin_plugin 1000 16000 0\nbranch 65536 262144 0\n", callbacks,
           8 * callbacks);
    return 0;
}
