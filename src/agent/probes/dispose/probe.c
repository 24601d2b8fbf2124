/* --dispose: hooks in the constructors, Dispose methods and finalizers of disposable classes.
 *
 * A hook serves every capture, whichever put it in, and telling the ledger twice changes nothing.
 * That is also how chained constructors, and a Dispose that calls another, come to count once. */
#include "agent/capture.h"
#include "agent/il/opcodes.h"
#include "agent/inliners.h"
#include "agent/ledger.h"
#include "agent/objects.h"
#include "agent/probes/dispose/classes.h"
#include "agent/probes/table.h"
#include "agent/runtime.h"
#include "agent/site.h"
#include "agent/stacks/stacks.h"
#include "os/errors.h"

enum { TYPE_CACHE_BITS = 12, NUMBER_BITS = 20 };

struct dispose {
    struct classes classes;
    struct ledger *ledger;
    _Atomic bool ended, told_of_overflow, told_of_refusal;
    bool in_gc, whole_gc;
    _Atomic uint64_t types[1 << TYPE_CACHE_BITS]; /* the runtime's id in words, then our number */
};

static bool wanted(const struct options *options)
{
    return options->dispose;
}

static bool start(struct instance *self)
{
    struct dispose *dispose = self->state;
    const struct options *options = &self->capture->options;
    bool for_snapshots = options->heap.given || options->snapshots;
    *dispose = (struct dispose){{OS_MUTEX_INIT}, ledger_create(for_snapshots)};
    self->capture->ledger = for_snapshots ? dispose->ledger : NULL;
    return dispose->ledger;
}

/* 0 for a type that is not tracked. */
static uint32_t type_number(struct instance *self, clr_id type)
{
    struct dispose *dispose = self->state;
    _Atomic uint64_t *cached =
        &dispose->types[type * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TYPE_CACHE_BITS)];
    uint64_t known = *cached;
    if (known >> NUMBER_BITS == type / sizeof type)
        return known % (1 << NUMBER_BITS);
    uint32_t number =
        classes_track(&dispose->classes, type) ? stacks_type(self->capture->stacks, type) : 0;
    if (number < 1 << NUMBER_BITS)
        *cached = type / sizeof type << NUMBER_BITS | number;
    return number;
}

static void forget_types(struct dispose *dispose)
{
    for (size_t i = 0; i < COUNT_OF(dispose->types); i++)
        dispose->types[i] = 0;
}

/* While it is paused, the objects that it has are still followed. */
static void note(struct instance *self, uintptr_t object, enum fate fate)
{
    struct dispose *dispose = self->state;
    struct capture *capture = self->capture;
    if (dispose->ended || capture->pool.header->until_ticks)
        return;
    if (fate != FATE_CREATED) {
        if (!ledger_settle(dispose->ledger, object, fate) && fate == FATE_DISPOSED &&
            capture->ledger && type_number(self, object_type(object)))
            ledger_add_disposed(dispose->ledger, object);
        return;
    }
    uint32_t type = capture->paused ? 0 : type_number(self, object_type(object));
    if (type && !ledger_has(dispose->ledger, object))
        ledger_add(dispose->ledger, object,
                   (struct origin_of){type, stacks_above_hook(capture->stacks, type)});
}

static void tell_all(uintptr_t object, enum fate fate)
{
    struct os_errors errors = os_errors_save();
    for (size_t place = 0; place < MAX_CAPTURES && object; place++) {
        struct capture *capture = capture_in_hook(place);
        if (capture && capture->options.dispose) {
            EACH_PROBE (instance, capture) {
                if (instance->probe == &dispose_probe)
                    note(instance, object, fate);
            }
        }
    }
    os_errors_restore(errors);
}

static ADDRESS_HOOK void constructing(const uintptr_t *object)
{
    tell_all(*object, FATE_CREATED);
}

static ADDRESS_HOOK void constructor_threw(const uintptr_t *object)
{
    tell_all(*object, FATE_FAILED);
}

static ADDRESS_HOOK void disposing(const uintptr_t *object)
{
    tell_all(*object, FATE_DISPOSED);
}

/* Before the finalizer can call Dispose, which would hide the neglect. */
static ADDRESS_HOOK void finalizing(const uintptr_t *object)
{
    tell_all(*object, FATE_UNDISPOSED);
}

static bool describe(const struct site *site, struct namer *namer, struct method_facts *method)
{
    return module_namer(site->module, TOKEN(TABLE_METHOD, site->row), namer) &&
           namer_method(namer, site->row, method);
}

/* At launch there is no object to try that on until managed code is about to run. */
static bool can_read_types(struct instance *self)
{
    if (objects_start_with_type())
        return true;
    if (!atomic_exchange(&((struct dispose *)self->state)->ended, true))
        capture_notice(self->capture, NOTICE_DISPOSE,
                       "--dispose is not recorded, since its runtime " OBJECTS_OTHER_LAYOUT);
    return false;
}

static void instrument(struct instance *self, struct site *site, struct il_hooks *hooks)
{
    if (!can_read_types(self))
        return;
    struct namer namer;
    struct method_facts method;
    if (!describe(site, &namer, &method)) {
        site->failed = true;
        return;
    }
    enum method_use use = classes_use_of(method);
    struct buffer call = {0};
    site_add_hook_of_this(site, &call, HOOK_USUAL,
                          use == USE_CONSTRUCTOR ? constructing
                          : use == USE_FINALIZER ? finalizing
                                                 : disposing);
    if (use == USE_CONSTRUCTOR)
        site_add_hook_of_this(site, &hooks->unwind, HOOK_IN_HANDLER, constructor_threw);
    if (use == USE_DISPOSE_IF_TRUE) {
        il_add(&hooks->enter, IL_LDARG_S, 1);
        il_add(&hooks->enter, IL_BRFALSE_S, call.size);
    }
    buffer_add(&hooks->enter, call.bytes, call.size);
    il_add(&hooks->enter, IL_NOP, 0); /* what follows may be a protected region */
    site->failed |= call.failed;
    hooks->max_stack = MAX(hooks->max_stack, 2);
    buffer_free(&call);
}

static void instrumented(struct instance *self, const struct site *site, enum verdict verdict)
{
    struct dispose *dispose = self->state;
    if (verdict == VERDICT_TRACED || atomic_exchange(&dispose->told_of_refusal, true))
        return;
    struct namer namer;
    struct method_facts method;
    struct buffer text = {0};
    buffer_add_text(&text, "some counts are wrong, since not every constructor and Dispose could "
                           "be rewritten");
    if (describe(site, &namer, &method)) {
        buffer_add_text(&text, "; the first was ");
        namer_add_type(&namer, method.type, &text);
        buffer_printf(&text, ".%s", method.name);
    }
    capture_notice(self->capture, NOTICE_DISPOSE, buffer_text(&text));
    namer_free(&namer);
    buffer_free(&text);
}

static void report(void *capture, struct disposables_record record)
{
    record.ticks = capture_ticks(capture);
    capture_report(capture, (struct record){RECORD_DISPOSABLES, .disposables = record});
}

static void tick(struct instance *self)
{
    struct dispose *dispose = self->state;
    ledger_drain(dispose->ledger, report, self->capture);
    if (ledger_overflowed(dispose->ledger) && !atomic_exchange(&dispose->told_of_overflow, true))
        capture_notice(self->capture, NOTICE_DISPOSE,
                       "some disposable objects are not counted: about 4 million were waiting to "
                       "be disposed or collected, which is the limit");
}

static void add_module(struct instance *self, struct module *module)
{
    classes_add_module(&((struct dispose *)self->state)->classes, self, module);
    /* ReJIT skips its methods, and generic code that is used over its types. */
    if (!module_can_rejit(module))
        capture_ask_for(self, CLR_JIT);
    if (inliners_stay_within(module))
        return;
    if (self->capture->late)
        capture_notice(self->capture, NOTICE_DISPOSE,
                       "it runs from a composite ReadyToRun image, which hides some constructors "
                       "and calls of Dispose; start it with `clrsight run`");
    else
        capture_ask_for(self, CLR_PRECOMPILED_CODE);
}

/* A background GC clears weak handles in a pause of its own, in which no GC starts. */
static void follow_gc(struct instance *self, const struct happening *happening)
{
    struct dispose *dispose = self->state;
    if (happening->kind == ON_SUSPENDING) {
        dispose->whole_gc = happening->number == CLR_SUSPEND_FOR_BACKGROUND_GC;
    } else if (happening->kind == ON_SUSPENDED && runtime_is_in_gc(runtime.gc_phase)) {
        dispose->in_gc = true;
        ledger_before_gc(dispose->ledger);
    } else if (happening->kind == ON_GC_STARTED) {
        dispose->whole_gc |= happening->number == 2;
    } else if (happening->kind == ON_RESUMING && dispose->in_gc) {
        dispose->in_gc = false;
        ledger_after_gc(dispose->ledger, dispose->whole_gc);
        tick(self);
    }
}

static void hear(struct instance *self, const struct happening *happening)
{
    struct dispose *dispose = self->state;
    if ((happening->kind == ON_MODULE_LOADED || happening->kind == ON_MODULE_FOUND) &&
        happening->module) {
        add_module(self, happening->module);
    } else if (happening->kind == ON_METHOD_EMITTED) {
        classes_add_emitted_method(&dispose->classes, self, happening->module, happening->number);
    } else if (happening->kind == ON_MODULE_UNLOADING) {
        classes_remove_module(&dispose->classes, happening->module);
        forget_types(dispose);
    } else if (happening->kind == ON_TEST_MOVE) {
        tick(self);
    } else if (happening->kind == ON_SHUTDOWN) {
        dispose->ended = true;
        tick(self);
    } else {
        follow_gc(self, happening);
    }
}

static void stop(struct instance *self)
{
    struct dispose *dispose = self->state;
    ledger_destroy(dispose->ledger);
    classes_free(&dispose->classes);
}

const struct probe dispose_probe = {
    .wanted = wanted,
    .events = CLR_REJIT | CLR_MODULE_LOADS | CLR_STACKS,
    .high_events = CLR_HIGH_BASIC_GC,
    .without_main_slot = "no disposable object was tracked, since another profiler has the main "
                         "slot" PROBE_TRY_CHAIN,
    .subject = NOTICE_DISPOSE,
    .state_bytes = sizeof(struct dispose),
    .uses_core_signature = true,
    .start = start,
    .hear = hear,
    .tick = tick,
    .instrument = instrument,
    .instrumented = instrumented,
    .stop = stop,
};
