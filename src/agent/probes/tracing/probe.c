/* --calls, --values and --counts: puts a tracer's hooks into the methods that the catalog chooses.
 */
#include "agent/capture.h"
#include "agent/probes/table.h"
#include "agent/probes/tracing/catalog.h"
#include "agent/probes/tracing/tracer.h"
#include "agent/probes/tracing/transitions.h"
#include "agent/probes/tracing/values.h"
#include "agent/site.h"
#include "agent/stacks/stacks.h"

/* A program may make dynamic methods without end. The first are enough to show their kind. */
enum { MAX_DYNAMIC_METHODS = 10000 };

struct tracing {
    const struct tracer *tracer;
    struct lane_set lanes;
    struct values values;
    struct transitions transitions;
    _Atomic uint64_t dynamic_methods;
};

static bool wanted(const struct options *options)
{
    return options->tracing != TRACING_OFF;
}

static bool start(struct instance *self)
{
    static const struct tracer *const tracers[] = {
        [TRACING_CALLS] = &calls_tracer,
        [TRACING_COUNTS] = &counts_tracer,
        [TRACING_COUNTS_UNTIMED] = &untimed_counts_tracer,
    };
    struct tracing *tracing = self->state;
    struct capture *capture = self->capture;
    tracing->tracer = tracers[capture->options.tracing];
    if (tracing->tracer->timed) {
        uint64_t cost =
            tracer_calibrate(tracing->tracer, capture->serial, capture->pool.tick_source);
        capture_define(capture, (struct record){RECORD_CALIBRATION, .calibration = {cost}});
    }
    tracing->lanes = tracer_lanes(tracing->tracer, capture->serial, &capture->pool);
    if (capture->options.transitions && !capture->late)
        transitions_start(&tracing->transitions, self);
    if (capture->options.values.with_stacks && !capture->stacks) {
        capture->stacks = stacks_create(capture);
        atomic_fetch_or(&self->more_events, CLR_STACKS);
    }
    return !capture->options.values.depth ||
           values_start(&tracing->values, capture, &tracing->lanes);
}

/* The hooks stay, and find no lane. Frames that are open when it resumes are unseen. */
static void set_paused(struct instance *self, bool paused)
{
    struct tracing *tracing = self->state;
    transitions_pause(&tracing->transitions, paused);
    if (paused)
        lanes_remove_set(&tracing->lanes);
    else if (!lanes_add_set(&tracing->lanes))
        capture_notice(self->capture, NOTICE_CALLS,
                       "no calls were traced, for lack of a thread key");
}

static void hear(struct instance *self, const struct happening *happening)
{
    struct tracing *tracing = self->state;
    if (tracing->transitions.capture)
        transitions_hear(&tracing->transitions, happening);
    if (tracing->values.types)
        values_hear(&tracing->values, happening);
    if ((happening->kind == ON_MODULE_LOADED || happening->kind == ON_MODULE_FOUND) &&
        happening->module)
        catalog_module(self, happening->module);
    else if (happening->kind == ON_COLLECTIBLE_STRUCT)
        capture_ask_for(self, CLR_JIT); /* ReJIT skips generic code that is used over it */
    else if (happening->kind == ON_METHOD_EMITTED)
        catalog_emitted_method(self, happening->module, happening->number);
    else if (happening->kind == ON_DYNAMIC_METHOD &&
             atomic_fetch_add(&tracing->dynamic_methods, 1) < MAX_DYNAMIC_METHODS)
        catalog_dynamic_method(self, happening->module, happening->text);
}

static void instrument(struct instance *self, struct site *site, struct il_hooks *hooks)
{
    struct tracing *tracing = self->state;
    const struct tracer *tracer = tracing->tracer;
    uint64_t tag = lanes_tag(self->capture->serial, site->id);
    if (tracing->values.types && values_can_be_read(&tracing->values)) {
        values_instrument(&tracing->values, site, hooks, tag);
        return;
    }
    site_add_hook(site, &hooks->enter, HOOK_USUAL, tracer->enter, tag);
    site_add_hook(site, &hooks->leave, HOOK_USUAL, tracer->leave, tag);
    site_add_hook(site, &hooks->unwind, HOOK_IN_HANDLER, tracer->unwind, tag);
    site_add_hook(site, &hooks->tail_call, HOOK_USUAL, tracer->tail_call, tag);
    hooks->max_stack = MAX(hooks->max_stack, 2);
}

static void instrumented(struct instance *self, const struct site *site, enum verdict verdict)
{
    struct rewrite_record record = {site->module->number, site->row, site->id, verdict};
    capture_define(self->capture, (struct record){RECORD_REWRITE, .rewrite = record});
}

static void stop(struct instance *self)
{
    struct tracing *tracing = self->state;
    lanes_remove_set(&tracing->lanes);
    transitions_stop(&tracing->transitions);
    if (tracing->values.types)
        values_stop(&tracing->values);
}

const struct probe tracing_probe = {
    .wanted = wanted,
    .events = CLR_REJIT | CLR_MODULE_LOADS,
    .without_main_slot =
        "no calls were traced, since another profiler has the main slot" PROBE_TRY_CHAIN,
    .subject = NOTICE_CALLS,
    .state_bytes = sizeof(struct tracing),
    .start = start,
    .hear = hear,
    .instrument = instrument,
    .instrumented = instrumented,
    .pause = set_paused,
    .stop = stop,
};
