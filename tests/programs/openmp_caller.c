#include <stddef.h>

void spread(size_t size), spread_dynamically(size_t size);

int main(void) {
    spread(1000001);             /* first */
    spread(1000002);             /* second */
    spread_dynamically(1000003); /* third */
    return 0;
}
