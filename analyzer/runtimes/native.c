/* C and C++, and the system's libraries under every language. */
#include "runtimes/runtimes.h"

/* Python's wheels add a hash to the names of the libraries that they carry. */
#define OPENMP "*/libgomp.so*|*/libgomp-*|*/libomp.so*|*/libomp-*|*/libiomp5*"

/* What tools write while a program is built or runs. Nobody edits it, so it is not own code. */
#define GENERATED                                                                                  \
    "*/torchinductor_*/*|*<eval_with_key>*|*/.triton/cache/*|*/.pytensor/*|"                       \
    "*.pb.cc|*.pb.h|*.pb-c.c|*_pb2.py|*_pb2_grpc.py|*_autogen/*moc_*.cpp|*/target/*/build/*/out/*"

static const struct frame_rule rules[] = {
    {PART_MODULE, FRAME_LIBRARY | FRAME_SYSTEM,
     /* Before glibc 2.34, parts of libc are libraries of their own. */
     "*/libpthread.so.*|*/libdl.so.*|*/librt.so.*|*/libc-2.*.so|*/libpthread-2.*.so|"
     "*/libc.so.*|*/libstdc++.so*|*/libc++.so*|*/libc++abi.so*|*/libgcc_s.so*|"
     "*/libgfortran*.so*|*/libquadmath*.so*|*/libgnat-*|*/libgnarl-*|*/libobjc.so*"},
    /* An OpenMP runtime keeps its teams of threads until the program ends. */
    {PART_MODULE, FRAME_LIBRARY | FRAME_SYSTEM | FRAME_KEEPS_BUFFER, OPENMP},
    {PART_SYSTEM_NAME, FRAME_HANDS_OUT,
     "omp_*alloc*|omp_init_*|GOMP_alloc|kmp_*alloc|kmpc_*alloc|__kmpc_*alloc|__kmpc_init_allocator|"
     "acc_malloc"},
    {PART_MODULE, FRAME_LIBRARY,
     "/lib/*|/lib64/*|/bin/*|/sbin/*|/usr/lib/*|/usr/lib64/*|/usr/libexec/*|/usr/bin/*|"
     "/usr/sbin/*|/usr/local/lib/*|linux-vdso*|*/site-packages/*|*/dist-packages/*"},
    {PART_FILE, FRAME_LIBRARY,
     "/usr/include/*|/usr/local/include/*|/usr/lib/*|*/include/c++/*|*/libstdc++-v3/*|"
     "*/site-packages/*|*/sysdeps/*"},
    {PART_FILE, FRAME_LIBRARY, GENERATED},
    {PART_MODULE, FRAME_LIBRARY, GENERATED},
    {PART_NAME, FRAME_LIBRARY, "__create_fn__.<locals>.*"}, /* a Python dataclass's methods */
    {PART_NAME_WITHOUT_FILE, FRAME_LIBRARY, "std::*|__gnu_cxx::*|__cxa_*|_start"},
    {PART_NAME, FRAME_LIBRARY | FRAME_ALLOCATOR, "operator new|operator new[]"},
    {PART_FILE, FRAME_LIBRARY | FRAME_ALLOCATOR, "*/alloctrace.h"},
    {PART_NAME, FRAME_LIBRARY | FRAME_ALLOCATOR, "alloctrace_pool_*"},
    /* The loader's inline wrappers. */
    {PART_SYSTEM_NAME, FRAME_ALLOCATOR, "malloc|calloc|realloc|reallocarray"},
    {PART_SYSTEM_NAME, FRAME_KEEPS_BUFFER,
     "_IO_file_doallocate|_IO_wfile_doallocate|setlocale|tzset|localtime*|gmtime*|mktime|strftime*|"
     "__tz_convert|textdomain|bindtextdomain|dcgettext|getpw*|getgr*|setenv|putenv|strerror*|"
     "dlopen|dlsym|dlerror|__cxa_atexit|__cxa_thread_atexit*|on_exit|__register_atfork|"
     "pthread_create|pthread_setspecific|std::ios_base::sync_with_stdio|std::locale::*|"
     "register_printf_*|_gfortran_random_*|_gfortran_arandom_*"},
    {0},
};

static const struct call_rule calls[] = {
    {CALL_HARMLESS, NULL,
     "llvm.*|free|free_sized|free_aligned_sized|_Zdl*|_Zda*|dallocx|sdallocx|munmap|memcpy|memmove|"
     "memset|memcmp|bcmp|memchr|strlen|strnlen|strcmp|strncmp|strcpy|strncpy|strcat|strchr|strrchr|"
     "strstr|strtol|strtod|atoi|sqrt|sqrtf|sin|cos|tan|exp|log|pow|floor|ceil|fmod|__errno_"
     "location|"
     "__ctype_*|pthread_mutex_*|__cxa_begin_catch|__cxa_end_catch|__cxa_free_exception|"
     "__cxa_guard_*|*setjmp|*longjmp"},
    {CALL_ALLOCATES, "allocates a block", "malloc|mallocx|valloc|pvalloc"},
    {CALL_ALLOCATES, "allocates a block of zeros", "calloc"},
    {CALL_ALLOCATES, "allocates an aligned block", "posix_memalign|aligned_alloc|memalign"},
    {CALL_ALLOCATES, "resizes a block", "realloc|reallocarray|rallocx|xallocx"},
    {CALL_ALLOCATES, "new", "_Znw*"},
    {CALL_ALLOCATES, "new[]", "_Zna*"},
    {CALL_ALLOCATES, "allocates an exception", "__cxa_allocate_exception"},
    {CALL_MAY_ALLOCATE, "returns a new string",
     "strdup|strndup|asprintf|vasprintf|realpath|getline|getdelim"},
    {CALL_MAY_ALLOCATE, "allocates inside libc",
     "fopen|fopen64|fdopen|opendir|qsort|pthread_create|dlopen"},
    {CALL_MAY_ALLOCATE, "may map anonymous pages", "mmap|mmap64|mremap"},
    {CALL_MAY_ALLOCATE, "grows a std::string",
     "_ZNSt7__cxx1112basic_string*_M_create*|_ZNSt7__cxx1112basic_string*_M_append*|"
     "_ZNSt7__cxx1112basic_string*_M_replace*|_ZNSt7__cxx1112basic_string*_M_mutate*|"
     "_ZNSt7__cxx1112basic_string*_M_assign*|_ZNSt7__cxx1112basic_string*7reserve*"},
    {CALL_THROWS, "makes an exception and throws it", "_ZSt*__throw_*"},
    {CALL_THROWS, NULL,
     "__cxa_throw|__cxa_rethrow|abort|__assert_fail|__clang_call_terminate|_ZSt9terminatev"},
    {0},
};

/* torch.compile's cache may be in any folder. A file's name there is a hash in base 32 after a "c",
 * and its folder is named after the hash's first two characters. */
static bool is_in_torch_cache(const char *path) {
    enum { NAME_LENGTH = 52, FOLDER_LENGTH = 3 };
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash && slash - path >= FOLDER_LENGTH && slash[-FOLDER_LENGTH] == '/' &&
           slash[1] == 'c' && strncmp(slash - 2, slash + 2, 2) == 0 &&
           strspn(slash + 1, "abcdefghijklmnopqrstuvwxyz234567") == NAME_LENGTH;
}

static void classify(struct frame *frame) {
    if (is_in_torch_cache(frame->file) || is_in_torch_cache(frame->module))
        frame->traits |= FRAME_LIBRARY;
}

const struct runtime native_runtime = {.rules = rules, .calls = calls, .classify = classify};
