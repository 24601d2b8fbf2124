/* --values: the hooks of --calls, with more hooks between them that add values to the frame.
 *
 * The IL copies each value to a local of its own and hands over the locals' addresses, which no GC
 * changes. Where the signature does not tell the type, the local is a TypedReference, which has the
 * runtime's word for it. A hook that meets a new type asks to be called again, so that the thread
 * passes a poll for GC while the type is being learnt. */
#ifndef AGENT_PROBES_TRACING_VALUES_H
#define AGENT_PROBES_TRACING_VALUES_H

#include "agent/probe.h"
#include "agent/probes/tracing/calls.h"
#include "agent/probes/tracing/task_numbers.h"
#include "agent/site.h"
#include "agent/values/encoder.h"

/* What the addresses that one hook gets are of. */
struct value_plan {
    struct value_plan *next;
    enum step_code step;
    uint32_t count;
    bool may_be_slow; /* not all are numbers */
    struct planned_value {
        uint32_t slot, stars;
        bool typed, by_ref;            /* `typed`: the address is that of a TypedReference */
        bool opaque;                   /* the TypedReference does not have its type */
        clr_id alias;                  /* then this; or 0 if its stars lead to void, or to code */
        const struct value_type *type; /* if it is not typed */
    } values[];
};

struct values {
    struct capture *capture;
    struct value_types *types;
    struct value_plan *_Atomic plans;
    struct task_numbers task_numbers;
    _Atomic bool told_of_layout;
};

struct values_lane {
    struct calls_lane calls;
    struct encoder encoder;
    uint64_t began_ticks;      /* of the hook in hand, if it may be slow */
    uint64_t waiting_since_ns; /* for the learner; or 0 */
    uint32_t skipped_depth;    /* open frames that `watch` had no room for */
};

/* Makes a set of lanes of --calls one of ours. */
bool values_start(struct values *values, struct capture *capture, struct lane_set *lanes);
void values_hear(struct values *values, const struct happening *happening);
void values_stop(struct values *values);

/* For each method that is rewritten, since at launch there is no object to try it on until managed
 * code is about to run. If not, the recording says so. */
bool values_can_be_read(struct values *values);

/* value_sites.c */
void values_instrument(struct values *values, struct site *site, struct il_hooks *hooks,
                       uint64_t tag);

/* Hooks, whose further arguments are the addresses of locals. Those that answer true are to be
 * called again. */
int32_t values_hook(uint64_t tag, const struct value_plan *plan, ...);
void values_exception_hook(uint64_t tag, uintptr_t step, const uintptr_t *exception);

/* For an async method's MoveNext, with STEP_RESUMES or STEP_SUSPENDS, and a TypedReference. */
int32_t values_async_hook(uint64_t tag, uintptr_t step, const uintptr_t *machine);

/* watching.c: the hooks of --calls, for as many calls as the tool allows. */
extern const struct tracer watching_tracer;
void watching_enter_step(uint64_t tag); /* of an async method, which is no new call */
int32_t watching_is_recorded(uint64_t tag);
int32_t watching_take_stack(uint64_t tag, uintptr_t is_recorded); /* with a transition */
void watching_note_stack(uint64_t tag, uintptr_t stack);

/* The lane, if the innermost frame that it has is the tag's. */
static ALWAYS_INLINE struct values_lane *values_lane_of(uint64_t tag)
{
    struct values_lane *lane;
    if (UNLIKELY(!lanes_cached(tag, &lane)))
        lane = (struct values_lane *)lanes_find(tag);
    return LIKELY(lane && lane->calls.stack.top->method == (uint32_t)tag &&
                  !(lane->skipped_depth | lane->calls.unseen_depth))
               ? lane
               : NULL;
}

static inline void values_add_number(struct values_lane *lane, enum step_code code, uint64_t number)
{
    uint8_t bytes[VARINT_MAX_BYTES];
    calls_add_detail(&lane->calls, code, bytes, (size_t)(store_varint(bytes, number) - bytes));
}

#endif
