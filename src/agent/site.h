/* One method while it is being rewritten: what probes need to write their hooks, and the rewrite
 * itself. The module's lock is held throughout. */
#ifndef AGENT_SITE_H
#define AGENT_SITE_H

#include "agent/il/body.h"
#include "agent/il/rewrite.h"
#include "agent/modules.h"
#include "agent/x86_hooks.h"

struct site {
    struct module *module;
    uint32_t row;
    uint32_t id;          /* the method's, for as long as the process lives */
    struct reader edited; /* the body that a chained profiler has made, if any */
    uint32_t own_locals;  /* known once one has been added */
    bool failed;
};

enum hook_use {
    /* Called as native code. The JIT polls for GC after it, which keeps pauses short even when a
     * thread spends most of its time in hooks. Before .NET 6 it is called as the next kind is, and
     * the IL polls. */
    HOOK_USUAL,
    /* Called as if it were managed code. In a handler, a native call would go through a stub. */
    HOOK_IN_HANDLER,
    /* An ordinary native call. GCs and pauses go on meanwhile, so it must not touch its lane. */
    HOOK_WITH_TRANSITION,
};

/* Appends a call of `hook`, which makes no GC transition. So the hook must be brief: until it
 * returns, no GC can start. It must keep errno, and never call managed code. */
void site_add_hook(struct site *site, struct buffer *code, enum hook_use use,
                   void (*hook)(uint64_t), uint64_t tag);

/* The same, for a hook that takes the tag and `words` native integers, which the caller has put on
 * the stack, and returns an int32 if `answers`. */
void site_add_call(struct site *site, struct buffer *code, enum hook_use use, uintptr_t hook,
                   uint32_t words, bool answers);

/* For a launch that has the runtime report transitions. It would report each hook as one, so from
 * then on hooks are called as if they were managed code, and no longer poll for GC. */
bool site_expect_transitions(void);
bool site_hooks_poll(void);

/* For each report of a transition that names no function: whether it is one of our own. */
bool site_made_transition(void);

/* The method as it was compiled. False if it has no body that can be read. Free its clauses. */
bool site_body(struct site *site, struct il_body *body);

/* Returns the index of a new local. */
uint32_t site_add_local(struct site *site, struct il_hooks *hooks, struct reader type);

/* A token for the type that has this signature. */
clr_token site_type_token(struct site *site, struct reader type);

enum verdict site_rewrite(struct site *site, const struct il_hooks *hooks,
                          struct il_result *result);

/* As site_add_hook, in a method of a class. The hook gets the address of `this`. */
void site_add_hook_of_this(struct site *site, struct buffer *code, enum hook_use use,
                           ADDRESS_HOOK void (*hook)(const uintptr_t *));

/* In the core library: for a managed call that takes one address. */
clr_token site_core_signature(struct site *site);

/* Whether it is the core library and has such a signature already, as from .NET 8 on. Its metadata
 * can then stay closed. Needs the module's lock. */
bool site_has_core_signature(struct module *module);

#endif
