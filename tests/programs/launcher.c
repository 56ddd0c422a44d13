/* Usage: launcher [COMMAND]
 * Link it statically. Like juliaup's `julia`, it becomes the command. */
#include <unistd.h>

int main(int argc, char **argv) { return argc > 1 ? execvp(argv[1], argv + 1) : 0; }
