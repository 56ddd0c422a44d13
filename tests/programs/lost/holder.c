/* A plugin that keeps one block in a global, and one in a thread-local variable. */
static void *volatile global;
static _Thread_local void *volatile local;

void hold(void *first, void *second) {
    global = first;
    local = second;
}
