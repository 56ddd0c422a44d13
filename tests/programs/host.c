/* Usage: host plain|deep PLUGIN...
 * Opens each plug-in in turn, has the Nth allocate N thousand times, and closes it. */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "case.h"

int plugin_identity(void) { return 1; }

int main(int argc, char **argv) {
    int deep = strcmp(argv[1], "deep") == 0;
    for (int i = 2; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | (deep ? RTLD_DEEPBIND : 0));
        CHECK(plugin && chdir("/") == 0);
        void (*work)(int) = dlsym(plugin, "plugin_work");
        int (*binding)(void) = dlsym(plugin, "plugin_binding");
        void *(*next)(void) = dlsym(plugin, "plugin_next");
        size_t (*block_size)(void) = dlsym(plugin, "plugin_block_size");
        work(1000 * (i - 1));
        CHECK(!binding || binding() == 1 + deep);
        CHECK(!next || !next());
        /* glibc's header of a block, whatever allocator the host has. */
        CHECK(!deep || (block_size() & ~(size_t)7) == 112);
        printf("%p\n", (void *)work);
        dlclose(plugin);
    }
    return 0;
}
