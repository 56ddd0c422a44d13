/* Memory that a trace sees only in part, or at the wrong moment. The argument names the case. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"
#include <alloctrace/alloctrace.h>

enum { MIB = 1 << 20, HELD = 64 * MIB };

static char table[HELD];

CASE void step(void) { CHURN(10, 100); }

static void mapped(void) {
    char *pages = mmap(NULL, HELD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    keep(memset(pages, 1, HELD));
}

static void in_static_data(void) { keep(memset(table, 1, HELD)); }

/* glibc takes four times their size for these. */
static void tiny_blocks(void) {
    for (int i = 0; i < 2 * MIB; i++)
        keep(malloc(8));
}

static void pauses(void) {
    alloctrace_region_begin("whole");
    step();
    alloctrace_region_end();
    alloctrace_region_begin("broken");
    alloctrace_pause();
    step();
    alloctrace_resume();
    alloctrace_region_end();
    for (int i = 0; i < 2; i++) {
        alloctrace_region_begin("half seen");
        step();
        alloctrace_region_end();
        alloctrace_pause();
    }
}

static void terabytes(void) {
    alloctrace_region_begin("step");
    CHURN(1100, (size_t)1024 * MIB);
    alloctrace_region_end();
}

CASE void early(void) { keep(malloc(MIB)); }

CASE void late(void) {
    void *passing = keep(malloc(5000));
    keep(malloc(300));
    free(passing);
}

static void window(void) {
    early();
    sleep(1);
    late();
}

static void rounded(void) {
    for (int i = 0; i <= 1000; i++) {
        void *block = keep(malloc(129));
        if (i < 1000)
            free(block);
    }
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"mapped", mapped},       {"static", in_static_data},
                 {"tiny", tiny_blocks},    {"pauses", pauses},
                 {"terabytes", terabytes}, {"window", window},
                 {"rounded", rounded},     {"step", step}};
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(cases[i].name, words[1]) == 0)
            cases[i].run();
    return 0;
}
