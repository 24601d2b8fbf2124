#include "agent/probes/tracing/values.h"

#include "agent/capture.h"
#include "agent/objects.h"
#include "agent/probes/table.h"
#include "agent/runtime.h"
#include "base/unicode.h"
#include "os/errors.h"

#include <stdarg.h>

#define PATIENCE_NS (5 * NS_PER_SECOND)

enum { BRIEF_BYTES = 128 }; /* copying more takes long enough to be worth a look at the clock */
enum { STATE_RUNNING = -1, STATE_DONE = -2 };

struct typed_reference {
    uintptr_t address;
    clr_id class_id;
};

/* Returns whether to try again. The learner may need a lock that this very thread holds. */
static NOINLINE bool await_learner(struct values_lane *lane, uint32_t answered)
{
    struct value_types *types = lane->encoder.types;
    struct os_errors errors = os_errors_save();
    uint64_t now_ns = os_monotonic_ns();
    if (!lane->waiting_since_ns)
        lane->waiting_since_ns = now_ns;
    if (now_ns - lane->waiting_since_ns > PATIENCE_NS)
        atomic_store(&types->stuck, true);
    bool again = !pool_is_stopped(lane->calls.lane.set->pool) && types_await(types, answered);
    os_errors_restore(errors);
    return again;
}

static NOINLINE void own_up_to_time(struct values_lane *lane)
{
    struct os_errors errors = os_errors_save();
    lane->waiting_since_ns = 0;
    encoder_trim(&lane->encoder);
    os_errors_restore(errors);
    calls_add_stall(&lane->calls, lane->began_ticks);
}

static ALWAYS_INLINE size_t add_list(struct values_lane *lane, uint64_t tag, enum step_code step)
{
    size_t size = encoder_end(&lane->encoder);
    if (UNLIKELY(!size || !calls_add_detail(&lane->calls, step, lane->encoder.bytes, size)))
        tracer_lose_call(tag);
    return size;
}

int32_t values_hook(uint64_t tag, const struct value_plan *plan, ...)
{
    struct values_lane *lane = values_lane_of(tag);
    if (UNLIKELY(!lane))
        return false; /* and the plan may be gone */
    struct encoder *encoder = &lane->encoder;
    uint32_t answered = atomic_load_explicit(&encoder->types->answered, memory_order_acquire);
    if (plan->may_be_slow && !lane->waiting_since_ns)
        lane->began_ticks =
            plan->step == STEP_ARGUMENTS ? lane->calls.ticks : os_ticks(lane->calls.tick_source);
    va_list addresses;
    va_start(addresses, plan);
    encoder_begin(encoder, (uint32_t)tag);
    for (const struct planned_value *value = plan->values; value < plan->values + plan->count;
         value++) {
        struct place_of_value place = {va_arg(addresses, uintptr_t), value->type, 0, value->stars,
                                       value->by_ref};
        encoder->stack_end = MAX(encoder->stack_end, place.address);
        if (value->typed) {
            const struct typed_reference *reference = (const void *)place.address;
            place.address = reference->address;
            place.class_id = value->opaque ? value->alias : reference->class_id;
        }
        encoder_add(encoder, value->slot, &place);
    }
    va_end(addresses);
    if (UNLIKELY(encoder->incomplete) && await_learner(lane, answered))
        return true;
    if (UNLIKELY(add_list(lane, tag, plan->step) > BRIEF_BYTES || lane->waiting_since_ns) &&
        plan->may_be_slow)
        own_up_to_time(lane);
    return false;
}

static void add_message(uintptr_t exception, struct buffer *out)
{
    uintptr_t message;
    if (!object_message(exception, object_type(exception), &message) || !message)
        return;
    buffer_add_text(out, ": ");
    object_add_string(message, out);
    utf8_shorten(out, RECORD_MAX_TEXT);
}

/* This one names the type by itself: a loop in a handler would change how the JIT compiles the
 * method, and beside a throw the cost is small. */
void values_exception_hook(uint64_t tag, uintptr_t step, const uintptr_t *exception)
{
    struct values_lane *lane = values_lane_of(tag);
    if (!lane || !*exception)
        return;
    struct os_errors errors = os_errors_save();
    struct buffer text = {0};
    type_add_name(object_type(*exception), &text);
    add_message(*exception, &text);
    encoder_begin(&lane->encoder, (uint32_t)tag);
    encoder_add_text(&lane->encoder, SLOT_EXCEPTION, buffer_text(&text));
    buffer_free(&text);
    add_list(lane, tag, (enum step_code)step);
    os_errors_restore(errors);
}

int32_t values_async_hook(uint64_t tag, uintptr_t step, const uintptr_t *machine)
{
    struct values_lane *lane = values_lane_of(tag);
    if (!lane)
        return false;
    const struct typed_reference *reference = (const void *)machine;
    struct value_types *types = lane->encoder.types;
    uint32_t answered = atomic_load(&types->answered);
    const struct value_type *type = types_find(types, reference->class_id);
    if (!type) {
        if (!lane->waiting_since_ns)
            lane->began_ticks = os_ticks(lane->calls.tick_source);
        types_request(types, reference->class_id);
        if (await_learner(lane, answered))
            return true;
    }
    if (lane->waiting_since_ns)
        own_up_to_time(lane);
    if (!type || !type->state.type || (!type->is_class && !type->task.type))
        return false;
    uintptr_t start = type->is_class ? *(const uintptr_t *)reference->address : reference->address;
    int32_t state = *(const volatile int32_t *)(start + type->state.offset);
    /* At a step's end the next may have begun, or even ended, in a machine that is a class. */
    if (step == STEP_RESUMES ? state == STATE_RUNNING : state == STATE_DONE && !type->is_class)
        return false;
    uintptr_t task =
        type->is_class ? start : *(const volatile uintptr_t *)(start + type->task.offset);
    struct values *values = lane->calls.lane.set->context;
    uint32_t number = task ? task_numbers_get(&values->task_numbers, task) : 0;
    if (number)
        values_add_number(lane, (enum step_code)step, number);
    else if (task)
        tracer_lose_call(tag);
    return false;
}

static bool open_lane(struct lane *base)
{
    const struct values *values = base->set->context;
    ((struct values_lane *)base)->encoder =
        (struct encoder){values->types, &values->capture->options.values};
    return calls_tracer.open(base);
}

static void close_lane(struct lane *base)
{
    encoder_free(&((struct values_lane *)base)->encoder);
    calls_tracer.close(base);
}

bool values_start(struct values *values, struct capture *capture, struct lane_set *lanes)
{
    values->capture = capture;
    values->task_numbers = (struct task_numbers){OS_MUTEX_INIT};
    values->types = types_create(capture);
    lanes->lane_bytes = sizeof(struct values_lane);
    lanes->open = open_lane;
    lanes->close = close_lane;
    lanes->context = values;
    return values->types;
}

bool values_can_be_read(struct values *values)
{
    if (objects_start_with_type())
        return true;
    if (!atomic_exchange(&values->told_of_layout, true))
        capture_notice(values->capture, NOTICE_CALLS,
                       "--values has the calls but not their values, since its "
                       "runtime " OBJECTS_OTHER_LAYOUT);
    return false;
}

void values_hear(struct values *values, const struct happening *happening)
{
    const struct module *core = core_library_of(happening);
    if (core && !objects_have_messages(core))
        capture_notice(values->capture, NOTICE_CALLS, OBJECTS_NO_MESSAGES);
    bool whole = true;
    if (happening->kind == ON_MODULE_UNLOADING)
        types_forget_collectible(values->types);
    else if (IS_32_BIT && happening->kind == ON_SUSPENDED && runtime_is_in_gc(runtime.gc_phase))
        whole = task_numbers_before_gc(&values->task_numbers);
    else if (IS_32_BIT && happening->kind == ON_RESUMING)
        whole = task_numbers_after_gc(&values->task_numbers);
    if (!whole)
        capture_notice(values->capture, NOTICE_CALLS,
                       "memory ran out, so the steps of some async calls are not joined");
}

void values_stop(struct values *values)
{
    types_destroy(values->types);
    task_numbers_free(&values->task_numbers);
    for (struct value_plan *plan = values->plans, *next; plan; plan = next) {
        next = plan->next;
        free(plan);
    }
}
