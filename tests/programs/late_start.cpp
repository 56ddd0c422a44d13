/* Loads the tracer and starts it, as alloctrace attach would, while threads allocate.
 * Usage: late_start LIBRARY MODE [SETTING...]. It prints its own answers. */
#include <alloctrace/attach.h>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <initializer_list>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define CASE extern "C" __attribute__((noipa))

enum { COUNT = 100, THREADS = 3 };

static void *(*volatile stored_malloc)(size_t);
static void (*volatile stored_free)(void *);
static void *volatile old[2 * COUNT], *volatile kept[8 * COUNT], *volatile at_exit_block;
static std::atomic<int> kept_count, churning, has_begun;
static char **arguments;

static void keep(void *block) { kept[kept_count++] = block; }

CASE void before(void) {
    for (auto &block : old)
        block = malloc(50);
}

CASE void churn(void) {
    for (churning++; !has_begun; std::this_thread::yield()) {
        stored_free(realloc(calloc(3, 8), 500));
        char *volatile block = new char[30];
        delete[] block;
    }
}

CASE void in_old_thread(void) {
    for (int i = 0; i < COUNT; i++)
        keep(malloc(11));
}

CASE void through_pointer(void) {
    for (int i = 0; i < COUNT; i++) {
        stored_free(stored_malloc(20));
        keep(stored_malloc(13));
    }
}

CASE void inside_libc(void) {
    for (int i = 0; i < COUNT; i++)
        free(strdup("sixteen letters"));
}

CASE void with_new(void) {
    for (int i = 0; i < COUNT; i++) {
        char *volatile block = new char[17];
        delete[] block;
    }
}

/* Its slot in the procedure linkage table has not been used before. */
CASE void with_lazy_slot(void) {
    void *block;
    if (posix_memalign(&block, 64, 19) == 0)
        keep(block);
}

CASE void with_old_blocks(void) {
    for (int i = 0; i < COUNT; i++) {
        free(old[i]);
        old[COUNT + i] = realloc(old[COUNT + i], 700);
    }
}

CASE void mapping(void) { keep(mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }

CASE void losing(void) {
    for (int i = 0; i < COUNT; i++)
        stored_malloc(1000);
}

CASE void freed_at_exit(void) { at_exit_block = malloc(23); }

CASE void in_child(void) { keep(malloc(29)); }

static void attach(const char *output) {
    static attach_request request;
    request = {ATTACH_VERSION};
    char *at = request.settings + sprintf(request.settings, "ALLOCTRACE_OUTPUT=%s", output) + 1;
    for (char **setting = arguments + 3; *setting; setting++)
        at = stpcpy(at, *setting) + 1;
    void *library = dlopen(arguments[1], RTLD_NOW);
    int result = ((int (*)(attach_request *))dlsym(library, ATTACH_FUNCTION))(&request);
    fprintf(stderr, "%d %s\n", result, request.text);
}

static void call(const char *name) { ((void (*)(void))dlsym(RTLD_DEFAULT, name))(); }

/* The second plug-in is likely to get the addresses of the first. */
static void run_plugins(void) {
    for (const char *path : {"./first.so", "./second.so"}) {
        void *plugin = dlopen(path, RTLD_LAZY);
        if (plugin) {
            ((void (*)(int))dlsym(plugin, "plugin_work"))(COUNT);
            dlclose(plugin);
        }
    }
}

static void run_child(bool attaches) {
    if (fork() == 0) {
        if (attaches)
            attach("child.trace");
        in_child();
        _exit(0);
    }
    wait(NULL);
}

int main(int count, char **words) {
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1, UNSUPPORTED = 77 };
    arguments = words;
    const char *mode = words[2];
    if (!strcmp(mode, "unpatchable") && prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) != 0)
        return UNSUPPORTED;
    stored_malloc = malloc;
    stored_free = free;
    atexit([] { free(at_exit_block); });
    before();
    std::thread threads[THREADS];
    for (auto &thread : threads)
        thread = std::thread([] { churn(), in_old_thread(); });
    while (churning < THREADS)
        std::this_thread::yield();
    if (!strcmp(mode, "retry"))
        attach("missing/t.trace");
    attach("t.trace");
    has_begun = true;
    for (auto &thread : threads)
        thread.join();
    if (!strcmp(mode, "family")) {
        run_child(false);
        call("alloctrace_v1_pause");
        before();
        run_child(false);
        run_child(true);
        attach("other.trace");
    }
    run_plugins();
    through_pointer();
    inside_libc();
    with_new();
    with_lazy_slot();
    with_old_blocks();
    mapping();
    losing();
    freed_at_exit();
    if (strcmp(mode, "unpatchable") != 0) {
        printf("through_pointer %d %d %d\n", 2 * COUNT, 33 * COUNT, 13 * COUNT);
        printf("losing %d %d %d\n", COUNT, 1000 * COUNT, 1000 * COUNT);
    }
    printf("before 0 0 0\nwith_lazy_slot 1 19 19\nfreed_at_exit 1 23 0\n");
    printf("in_old_thread %d %d %d\n", THREADS * COUNT, THREADS * COUNT * 11, THREADS * COUNT * 11);
    printf("inside_libc %d %d 0\n", COUNT, 16 * COUNT);
    printf("with_new %d %d 0\n", COUNT, 17 * COUNT);
    printf("with_old_blocks %d %d %d\n", COUNT, 700 * COUNT, 700 * COUNT);
    return strcmp(mode, "unpatchable") != 0 && stored_free != free;
}
