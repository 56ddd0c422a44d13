/* The modules that frames are looked up in. This opens each when it is first needed, and keeps the
 * number of open files within the limit. It is private to the symbolizer. */
#ifndef ANALYZER_SYMBOLS_MODULES_H
#define ANALYZER_SYMBOLS_MODULES_H

#include "symbols/object.h"
#include "trace/bundle.h"

/* A JIT's object or symbol, or one file. A file is one module however often it was loaded, and in
 * however many processes. */
struct module {
    struct code code;
    /* Each bundle has its own module for a file, with its own frames. */
    const struct bundle *bundle;
    const char *name;
    bool opened, is_usable, has_own, knows_allocators;
    unsigned allocators;
    struct object *object; /* NULL while it is closed; see modules_object */
    const char *problem;   /* why it cannot be used, if the user should know */
    GList open_link;       /* its link in open_files; the link's data is NULL if it is not there */
    GHashTable *frames;    /* by the offset of an instruction */
    GArray *variables;     /* see symbols/variables.c; NULL until they are needed */
    GHashTable *locals;    /* the same */
    bool has_placed_variables;
};

struct modules {
    char *const *debug_dirs;
    GPtrArray *notes; /* gets the reason why a file cannot be used */
    GHashTable *by_identity;
    GPtrArray *files;  /* the modules that are files */
    GQueue open_files; /* the modules that hold descriptors, the most recently used first */
    guint most_open_files;
    GPtrArray *library_folders;  /* where runtimes keep the libraries that came with them */
    const struct bundle *bundle; /* the one that the current trace is from, or NULL */
    struct prepared *prepared;   /* see symbols/prepared.h; usually NULL */
};

void modules_init(struct modules *modules, char *const *debug_dirs, GPtrArray *notes);
void modules_deinit(struct modules *modules);

/* Returns the module that holds the code, and adds it if it is new. */
struct module *modules_find(struct modules *modules, const struct code *code);
/* Returns the module's object, or NULL if it cannot be used. The object lasts until that of another
 * module is asked for. */
struct object *modules_object(struct modules *modules, struct module *module);
/* As modules_object, but NULL for a module that nothing has needed so far. */
struct object *modules_object_if_used(struct modules *modules, struct module *module);
/* Opens the user's own files, also those that no stack passes through. */
void modules_open_own_files(struct modules *modules);
/* True if the file at that path lies in one of the library folders. */
bool modules_came_with_runtime(const struct modules *modules, const char *module);

/* The interned text by which a bundle knows a module's file. */
const char *modules_identity(const struct code *code);

/* See symbolizer_pack and symbolizer_allocators. */
void modules_pack(struct modules *modules, GByteArray *records);
unsigned modules_allocators(struct modules *modules, const struct code *code);

#endif
