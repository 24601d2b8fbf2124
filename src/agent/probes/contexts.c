/* Assembly load contexts. The runtime has no callback for them, so their constructor gets a hook,
 * which is given a weak handle. A context is gone when a collection has cleared that handle: the
 * same test by which a program knows that an unload has finished. */
#include "agent/capture.h"
#include "agent/clr/tables.h"
#include "agent/handles.h"
#include "agent/il/opcodes.h"
#include "agent/il/signature.h"
#include "agent/objects.h"
#include "agent/probes/table.h"
#include "agent/rewriter.h"
#include "agent/runtime.h"
#include "agent/site.h"
#include "agent/threads.h"
#include "os/errors.h"

enum { WEAK_TRACKING_RESURRECTION = 1 };

struct context {
    uintptr_t handle;
    char *name; /* NULL once it has been reported gone */
};

struct contexts {
    os_mutex lock;
    ARRAY(struct context) collectible;
    clr_token allocate_handle, unwrap_handle; /* the second only if the first gives a GCHandle */
};

static bool start(struct instance *self)
{
    struct contexts *contexts = self->state;
    *contexts = (struct contexts){.lock = OS_MUTEX_INIT};
    return true;
}

static void log_context(struct instance *self, enum event_kind kind, const char *name,
                        const char *detail, uint32_t thread)
{
    struct event_record event = {kind, capture_ticks(self->capture), 0, thread, name, detail};
    capture_log(self->capture, (struct record){RECORD_EVENT, .event = event});
}

/* Handles are not destroyed during a collection, but here, when the next context is made. */
static bool watch(struct contexts *contexts, uintptr_t handle, const char *name)
{
    struct context context = {handle, strdup(name)};
    os_lock(&contexts->lock);
    for (size_t i = contexts->collectible.count; i--;) {
        struct context *old = &contexts->collectible.items[i];
        if (!old->name) {
            COM_CALL(runtime.info, DestroyHandle, old->handle);
            *old = contexts->collectible.items[--contexts->collectible.count];
        }
    }
    bool kept = context.name && ARRAY_PUSH(contexts->collectible, context);
    os_unlock(&contexts->lock);
    if (!kept)
        free(context.name);
    return kept;
}

/* Returns whether it keeps the handle. */
static bool created(struct instance *self, uintptr_t handle, bool collectible, const char *string)
{
    struct contexts *contexts = self->state;
    struct buffer name = {0};
    object_add_string((uintptr_t)string, &name);
    const char *text = string ? buffer_text(&name) : "(unnamed)";
    log_context(self, EVENT_CONTEXT_CREATE, text, collectible ? "collectible" : "",
                threads_current());
    bool kept = collectible && watch(contexts, handle, text);
    buffer_free(&name);
    return kept;
}

/* What the constructor passes, in a block on its stack. */
struct creation {
    intptr_t serial;
    uintptr_t handle;
    intptr_t is_default, collectible;
    const char *const *name;
};

static ADDRESS_HOOK void constructor_hook(const struct creation *creation)
{
    struct os_errors errors = os_errors_save();
    bool kept = false;
    EACH_CAPTURE (capture) {
        EACH_PROBE (instance, capture) {
            /* The default context is there from the start; only its object is made late. */
            if (capture->serial == creation->serial && instance->probe == &contexts_probe &&
                !creation->is_default)
                kept = created(instance, creation->handle, creation->collectible, *creation->name);
        }
    }
    if (!kept)
        COM_CALL(runtime.info, DestroyHandle, creation->handle);
    os_errors_restore(errors);
}

static void add_field(struct buffer *code, size_t offset, enum il_opcode load, uint64_t operand)
{
    il_add(code, IL_DUP, 0);
    il_add(code, IL_LDC_I4, offset);
    il_add(code, IL_ADD, 0);
    il_add(code, load, operand);
}

static void store_field(struct buffer *code)
{
    il_add(code, IL_CONV_U, 0);
    il_add(code, IL_STIND_I, 0);
}

/* A call with the managed convention, since that needs no new metadata. Like any hook, it makes no
 * GC transition. */
static void instrument(struct instance *self, struct site *site, struct il_hooks *hooks)
{
    const struct contexts *contexts = self->state;
    struct buffer *code = &hooks->enter;
    il_add(code, IL_LDC_I4, sizeof(struct creation));
    il_add(code, IL_LOCALLOC, 0);
    add_field(code, offsetof(struct creation, serial), IL_LDC_I4, self->capture->serial);
    store_field(code);
    add_field(code, offsetof(struct creation, handle), IL_LDARG_S, 0);
    il_add(code, IL_LDC_I4, WEAK_TRACKING_RESURRECTION);
    il_add(code, IL_CALL, contexts->allocate_handle);
    if (contexts->unwrap_handle)
        il_add(code, IL_CALL, contexts->unwrap_handle);
    store_field(code);
    add_field(code, offsetof(struct creation, is_default), IL_LDARG_S, 1);
    store_field(code);
    add_field(code, offsetof(struct creation, collectible), IL_LDARG_S, 2);
    store_field(code);
    add_field(code, offsetof(struct creation, name), IL_LDARGA_S, 3);
    store_field(code);
    il_add(code, IL_LDC_I8, (uintptr_t)constructor_hook);
    il_add(code, IL_CONV_I, 0);
    il_add(code, IL_CALLI, site_core_signature(site));
    hooks->max_stack = MAX(hooks->max_stack, 4);
}

static void give_up(struct instance *self)
{
    capture_notice(self->capture, NOTICE_CONTEXTS,
                   "its runtime's load contexts could not be watched");
}

static void instrumented(struct instance *self, UNUSED const struct site *site,
                         enum verdict verdict)
{
    if (verdict != VERDICT_TRACED)
        give_up(self);
}

#define BYTES(...) reader_of((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Both methods are private to the runtime, so their signatures are checked. */
static bool hook_constructor(struct instance *self, struct module *core)
{
    struct contexts *contexts = self->state;
    const struct tables *tables = &core->tables;
    if (!core->has_tables)
        return false;
    /* void (bool isDefault, bool isCollectible, string name) */
    clr_token constructor =
        tables_find_method(tables, "System.Runtime.Loader", "AssemblyLoadContext", ".ctor",
                           BYTES(SIG_HAS_THIS, 3, SIG_VOID, SIG_BOOLEAN, SIG_BOOLEAN, SIG_STRING));
    /* static nint (object, GCHandleType) */
    contexts->allocate_handle =
        tables_find_method(tables, "System.Runtime.InteropServices", "GCHandle", "InternalAlloc",
                           BYTES(0, 2, SIG_NATIVE_INT, SIG_OBJECT, SIG_VALUE_TYPE));
    /* In older runtimes, no other class may call that. */
    if (!runtime_is_charted()) {
        contexts->unwrap_handle =
            tables_find_method(tables, "System.Runtime.InteropServices", "GCHandle", "ToIntPtr",
                               BYTES(0, 1, SIG_NATIVE_INT));
        contexts->allocate_handle =
            contexts->unwrap_handle
                ? tables_find_method(tables, "System.Runtime.InteropServices", "GCHandle", "Alloc",
                                     BYTES(0, 2, SIG_VALUE_TYPE))
                : 0;
    }
    return constructor && contexts->allocate_handle &&
           rewriter_want(self, core, TOKEN_ROW(constructor), false);
}

static void report_collected(struct instance *self)
{
    struct contexts *contexts = self->state;
    os_lock(&contexts->lock);
    ARRAY_EACH (context, contexts->collectible) {
        if (context->name && !handles_target(context->handle)) {
            log_context(self, EVENT_CONTEXT_DESTROY, context->name, "collectible", 0);
            free(context->name);
            context->name = NULL;
        }
    }
    os_unlock(&contexts->lock);
}

static void hear(struct instance *self, const struct happening *happening)
{
    if (happening->kind == ON_GC_FINISHED)
        report_collected(self);
    else if (core_library_of(happening) && !hook_constructor(self, happening->module))
        give_up(self);
}

static void stop(struct instance *self)
{
    struct contexts *contexts = self->state;
    ARRAY_EACH (context, contexts->collectible) {
        COM_CALL(runtime.info, DestroyHandle, context->handle);
        free(context->name);
    }
    ARRAY_FREE(contexts->collectible);
}

const struct probe contexts_probe = {
    .wanted = probe_always,
    .events = CLR_REJIT | CLR_MODULE_LOADS,
    .high_events = CLR_HIGH_BASIC_GC,
    .without_main_slot = "load contexts are not listed, since another profiler has the main slot",
    .subject = NOTICE_CONTEXTS,
    .state_bytes = sizeof(struct contexts),
    .uses_core_signature = true,
    .start = start,
    .hear = hear,
    .instrument = instrument,
    .instrumented = instrumented,
    .stop = stop,
};
