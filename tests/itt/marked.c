/* Marked for VTune, and for nothing else. As a library it serves Julia, as ittapi_jll does. */
#include <ittnotify.h>
#include <stdlib.h>

#include "../programs/case.h"

void itt_pause(void) { __itt_pause(); }
void itt_resume(void) { __itt_resume(); }
void itt_name_thread(const char *name) { __itt_thread_set_name(name); }

void itt_begin(const char *name) {
    __itt_domain *domain = __itt_domain_create("tests");
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name));
}

void itt_end(void) {
    __itt_domain *domain = __itt_domain_create("tests");
    __itt_task_end(domain);
}

int main(void) {
    CHURN(1, 70001);
    itt_resume();
    itt_name_thread("a name of more than fifteen letters");
    itt_begin("solve");
    CHURN(2, 70002);
    itt_begin("step");
    CHURN(3, 70003);
    itt_end();
    itt_end();
    CHURN(4, 70004);
    itt_pause();
    CHURN(5, 70005);
}
