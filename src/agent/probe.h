/* A probe is one source of data. It says what it needs of the runtime, and hears of what happens
 * there. Probes do not call each other. To add one, add its file and its line in probes/table.c. */
#ifndef AGENT_PROBE_H
#define AGENT_PROBE_H

#include "agent/clr/profiling.h"
#include "agent/il/rewrite.h"
#include "format/options.h"

struct capture;
struct module;
struct site;

enum happening_kind {
    ON_DOMAIN_CREATING,     /* id */
    ON_DOMAIN_CREATED,      /* id */
    ON_DOMAIN_ENDING,       /* id */
    ON_ASSEMBLY_LOADING,    /* id */
    ON_ASSEMBLY_LOADED,     /* id, failed */
    ON_ASSEMBLY_UNLOADING,  /* id */
    ON_ASSEMBLY_UNLOADED,   /* id */
    ON_MODULE_LOADING,      /* id */
    ON_MODULE_LOADED,       /* id; module, unless it failed. The time for rewriter_want */
    ON_MODULE_FOUND,        /* module: it had loaded before the capture began. The same */
    ON_MODULE_UNLOADING,    /* id, module */
    ON_MODULE_UNLOADED,     /* id, module */
    ON_COLLECTIBLE_STRUCT,  /* one has loaded */
    ON_METHOD_EMITTED,      /* module, number: a row that is about to be compiled */
    ON_DYNAMIC_METHOD,      /* module, text: one without metadata is being compiled */
    ON_DYNAMIC_METHOD_GONE, /* id. GCs wait for this callback */
    ON_COMPILING,           /* id: a function */
    ON_COMPILED,            /* id, failed */
    ON_THROWN,              /* object. GCs wait */
    ON_CAUGHT,              /* id: a function; object. GCs wait */
    ON_STREAM_EVENT,        /* number, data: of the instance's `keywords`, or of another's */
    ON_ALLOCATED,           /* object; id: its type. GCs wait */
    ON_THREAD_STARTED,      /* thread, number: the system's id */
    ON_THREAD_NAMED,        /* thread, text */
    ON_THREAD_ENDED,        /* thread */
    ON_TO_NATIVE,           /* id: a function, or 0; number: whether by a call or a return */
    ON_TO_MANAGED,          /* the same */
    ON_SUSPENDING,          /* number: the reason */
    ON_SUSPENDED,           /* no thread is in managed code or in a hook, until ON_RESUMING */
    ON_RESUMING,
    ON_GC_STARTED, /* number: the generation; induced */
    ON_MOVED,      /* moves; only with CLR_FULL_GC */
    ON_GC_FINISHED,
    ON_SHUTDOWN,
    ON_TEST_MOVE, /* a test begins, resumes, waits or ends: no sum may span that. In a hook */
    ON_SNAPSHOT,  /* number: its stream; id: runtime.gc_phase after its GC. The program runs */
};

/* Stretches of objects that a GC is moving. */
struct moves {
    uint32_t count;
    const uintptr_t *from, *to;
    const size_t *sizes;
};

struct happening {
    enum happening_kind kind;
    uint64_t ticks;
    clr_id id;
    struct module *module;
    uint32_t thread, number;
    const char *text;
    uintptr_t object;
    struct reader data;
    const struct moves *moves;
    bool failed, induced;
};

/* A probe, at work for one capture. */
struct instance {
    const struct probe *probe;
    struct capture *capture;
    _Atomic uint32_t more_events, more_high_events; /* beyond its probe's */
    uint64_t keywords; /* of the runtime's event stream, set by `start`: see event_stream.h */
    bool verbose;      /* with the events of that level */
    void *state;       /* zeroed, of the probe's state_bytes */
    uint64_t bit;      /* if it rewrites code: its own among all that can be at work together */
    _Atomic bool told_of_domains, missed_pause; /* by the rewriter */
};

#define PROBE_TRY_CHAIN "; start clrsight where that one is named, with --chain inherited"

/* Every function but `wanted` may be NULL. Callbacks come on any thread, and at the same time. */
struct probe {
    bool (*wanted)(const struct options *options);
    uint32_t events, high_events;  /* CLR_REJIT among them needs the main slot */
    const char *without_main_slot; /* what to tell the user then, or NULL */
    enum notice_subject subject;
    size_t state_bytes;
    bool uses_core_signature; /* and no other token in the core library: see site.h */

    bool (*start)(struct instance *self);
    void (*begin)(struct instance *self); /* once the capture runs, and can be held */
    void (*hear)(struct instance *self, const struct happening *happening);

    /* On the capture's own thread, every WORKER_PERIOD_NS; also while it is paused. */
    void (*tick)(struct instance *self);
    bool (*ticks)(const struct options *options); /* whether it needs that; NULL for yes */

    /* For a method that it wants: append hooks, and then learn whether they were put in. */
    void (*instrument)(struct instance *self, struct site *site, struct il_hooks *hooks);
    void (*instrumented)(struct instance *self, const struct site *site, enum verdict verdict);

    /* It starts paused. Pausing runs while no thread is in any hook. */
    void (*pause)(struct instance *self, bool paused);

    /* Runs while no thread is in a callback of this instance, or in any hook. */
    void (*stop)(struct instance *self);
};

enum { MAX_PROBES = 32, MAX_REWRITING_PROBES = 16 };

extern const struct probe *const probes[];
extern const size_t probe_count;

#endif
