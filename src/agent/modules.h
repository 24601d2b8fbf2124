/* The modules that are loaded, with their names taken while the runtime's ids are good. */
#ifndef AGENT_MODULES_H
#define AGENT_MODULES_H

#include "agent/clr/names.h"
#include "base/array.h"
#include "base/map.h"
#include "os/thread.h"

#include <stdatomic.h>

struct method_state {
    uint64_t wanted_by;     /* the bits of probe instances */
    uint32_t id;            /* given when it is first rewritten, and kept */
    bool seen;              /* of an emitted module: the probes have heard of it */
    bool requested;         /* the runtime has been asked to compile it anew */
    bool replaced;          /* its original body has been replaced */
    struct reader original; /* that body, once it has been read */
    const uint8_t *wrapped; /* a chained profiler's, which the replacement was made from */
};

struct type_list {
    clr_id *items;
    size_t count, capacity;
};

struct module {
    clr_id id;
    uint32_t number; /* our own, never used twice */
    uint32_t flags;  /* enum clr_module_flag */
    char *name, *path;
    struct image image;
    struct tables tables; /* of its image, unless it is emitted or they are not understood */
    bool has_tables;
    bool unloading;
    _Atomic uint32_t loading_thread; /* while no other can use it; then 0 */
    _Atomic bool prepared_for_writing;
    _Atomic bool originals_may_run;   /* frames of wanted methods may be running unrewritten code */
    _Atomic bool has_inlinees;        /* some wanted method may be inlined in precompiled code */
    _Atomic int inlines_only_its_own; /* 1 or -1, once it is known */
    _Atomic uint32_t holders;
    _Atomic int is_runtime, is_unoptimized; /* 1 or -1, once it is known */
    void *_Atomic import, *_Atomic emit;    /* see module_import and module_emit */
    _Atomic uint64_t agent_ns;              /* of its load, what the agent took */

    struct type_list types; /* see module_note_type */

    os_mutex announcing; /* held while the probes hear of an emitted method */

    os_mutex lock; /* of all below. Never held while the runtime is asked to recompile */
    ARRAY(struct method_state) methods;            /* by row */
    ARRAY(uint32_t) pending;                       /* rows to ask the runtime about */
    ARRAY(void *) bodies;                          /* replacements that the runtime borrows */
    clr_token hook_conventions[3], core_signature; /* see site.c */
    struct map signatures; /* tokens that we have defined, by a hash of their bytes */
};

/* Returns NULL when the runtime does not answer, or memory has run out. */
struct module *modules_add(clr_id id);

/* Valid during a callback about the module or its methods, since it cannot unload then. */
struct module *modules_find(clr_id id);

/* NULL until it has loaded. It never unloads. */
struct module *modules_core_library(void);

/* Learns of the modules that were there before the agent. */
void modules_catch_up(void);

/* The number that the next module will get. */
uint32_t modules_next_number(void);

/* Takes it off the list, and waits for those who hold it. It can still be found. */
struct module *modules_unloading(clr_id id);
void modules_remove(struct module *module);

/* Every loaded module. None of them unloads until the list is released. */
struct module_list {
    struct module **items;
    size_t count, capacity;
};

bool modules_hold_all(struct module_list *list);
void modules_release(struct module_list *list);

/* Around a fork, so that the child finds the list whole and unlocked. Both sides thaw. */
void modules_freeze(void);
void modules_thaw(void);

/* Lists a type of the module, unless it is generic: an argument could unload before the module. */
void module_note_type(struct module *module, clr_id type);
bool module_list_types(const struct module *module, struct type_list *out); /* appends */

/* Opened on first use, since that costs time and memory. NULL on failure. */
struct clr_import *module_import(struct module *module);

/* The same for writing. The first call is not safe at all times: see writable.h. */
struct clr_emit *module_emit(struct module *module);

/* Starts a namer that knows `token`, and opens the metadata only if the image does not have it. */
bool module_namer(struct module *module, clr_token token, struct namer *namer);

/* Whether it is part of an installed framework. Unlike module_is_runtime, this opens nothing. */
bool module_is_installed(const struct module *module);

/* Whether it belongs to the .NET runtime's or to ASP.NET Core's libraries. */
bool module_is_runtime(struct module *module);

bool module_is_core_library(const struct module *module);

/* Whether it tells the JIT not to optimize it, as a Debug build does. */
bool module_is_unoptimized(struct module *module);

/* ReJIT skips such a module, and the rows that we would add are those that its edits will take. */
bool module_allows_hot_reload(struct module *module);

/* ReJIT refuses emitted modules, and silently skips collectible ones. */
static inline bool module_can_rejit(const struct module *module)
{
    return !(module->flags & (CLR_MODULE_DYNAMIC | CLR_MODULE_COLLECTIBLE));
}

/* Appends an assembly's simple name. `module` may be NULL. */
void assembly_describe(clr_id assembly, struct buffer *name, clr_id *module);

/* Appends the name of a method that has no metadata. Returns the module that it is said to be in.
 */
struct module *dynamic_method_describe(clr_id function, struct buffer *name);

#endif
