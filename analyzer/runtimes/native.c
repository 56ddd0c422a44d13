/* C and C++, and the system's libraries under every language. */
#include "runtimes/runtimes.h"

static const struct frame_rule rules[] = {
    {PART_MODULE, FRAME_LIBRARY | FRAME_SYSTEM,
     "*/libc.so.*|*/libstdc++.so*|*/libc++.so*|*/libc++abi.so*|*/libgcc_s.so*"},
    {PART_MODULE, FRAME_LIBRARY,
     "/lib/*|/lib64/*|/bin/*|/sbin/*|/usr/lib/*|/usr/lib64/*|/usr/libexec/*|/usr/bin/*|"
     "/usr/sbin/*|/usr/local/lib/*|linux-vdso*|*/site-packages/*|*/dist-packages/*"},
    {PART_FILE, FRAME_LIBRARY,
     "/usr/include/*|/usr/local/include/*|/usr/lib/*|*/include/c++/*|*/libstdc++-v3/*|"
     "*/site-packages/*|*/sysdeps/*"},
    {PART_NAME_WITHOUT_FILE, FRAME_LIBRARY, "std::*|__gnu_cxx::*|__cxa_*|_start"},
    {PART_NAME, FRAME_LIBRARY | FRAME_ALLOCATOR, "operator new|operator new[]"},
    /* The loader's inline wrappers. */
    {PART_SYSTEM_NAME, FRAME_ALLOCATOR, "malloc|calloc|realloc|reallocarray"},
    {PART_SYSTEM_NAME, FRAME_KEEPS_BUFFER,
     "_IO_file_doallocate|_IO_wfile_doallocate|setlocale|tzset|localtime*|gmtime*|mktime|strftime*|"
     "__tz_convert|textdomain|bindtextdomain|dcgettext|getpw*|getgr*|setenv|putenv|strerror*|"
     "dlopen|dlsym|dlerror|__cxa_atexit|__cxa_thread_atexit*|on_exit|__register_atfork|"
     "pthread_create|pthread_setspecific|std::ios_base::sync_with_stdio|std::locale::*"},
    {0},
};

const struct runtime native_runtime = {.rules = rules};
