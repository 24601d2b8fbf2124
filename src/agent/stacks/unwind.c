/* From a copy of a stack to its frames. A frame is never skipped in silence: where the caller
 * cannot be found, the stack ends, and says so. */
#include "agent/runtime.h"
#include "agent/stacks/store.h"
#include "agent/stacks/x86.h"
#include "base/reader.h"

enum { MAX_STUB_PUSHES = 4, WORD = sizeof(void *) };

struct unwinder {
    struct stacks *stacks;
    const struct os_sample *sample;
    struct registers registers;
    struct point point; /* at `registers` */
    bool ran_out;       /* of the copy */
    uintptr_t link;     /* on arm64; 0 unless the thread was interrupted in this frame */
};

static struct reader stack_from(struct unwinder *unwinder, uintptr_t address)
{
    struct reader from = reader_of(unwinder->sample->stack, unwinder->sample->stack_size);
    reader_take(&from, address - unwinder->sample->stack_address);
    return from;
}

static bool load(struct unwinder *unwinder, uintptr_t address, uintptr_t *out)
{
    struct reader from = stack_from(unwinder, address);
    *out = reader_fixed(&from, sizeof *out);
    unwinder->ran_out |= from.failed && address > unwinder->sample->stack_address;
    return !from.failed;
}

static bool is_return_from(struct stacks *stacks, uintptr_t address, const struct point *callee,
                           uintptr_t ip)
{
    struct point caller;
    return callee->kind == CODE_MANAGED
               ? store_point(stacks, address, ORIGIN_RETURN, &caller) && caller.kind != CODE_STUB
               : x86_follows_call_to(address, ip);
}

/* On x86: looks for the return address, below the next frame that has a frame pointer. */
static void make_sure(struct unwinder *unwinder, struct registers registers, enum origin origin,
                      struct point *point)
{
    struct stacks *stacks = unwinder->stacks;
    for (int more = 0; more <= point->unsure_words && !(stacks->in_hook && stacks->missed);
         more++) {
        struct unwind_rule rule = point->rule;
        rule.top_offset += more * WORD;
        uintptr_t top = registers.sp + (uintptr_t)rule.top_offset, address;
        if ((top > registers.bp && registers.bp >= registers.sp && !rule.bp_offset) ||
            !load(unwinder, top - WORD, &address))
            break;
        if (is_return_from(stacks, address, point, registers.ip)) {
            store_settle_point(stacks, registers.ip, origin, point->rule = rule);
            return;
        }
    }
    point->rule = point->kind == CODE_MANAGED ? (struct unwind_rule){0} : UNWIND_BY_FRAME_POINTER;
}

static bool arrive(struct unwinder *unwinder, struct registers registers, enum origin origin)
{
    struct point point;
    if (!store_point(unwinder->stacks, registers.ip, origin, &point))
        return false;
    if (IS_32_BIT && point.unsure_words)
        make_sure(unwinder, registers, origin, &point);
    /* The runtime does not tell where a precompiled P/Invoke stub begins, but each has a frame. */
    bool calls_native = unwinder->point.kind == CODE_NATIVE ||
                        (unwinder->point.kind == CODE_RUNTIME && runtime.major < 8) ||
                        (unwinder->stacks->learn && !unwinder->stacks->unwound.count);
    if (calls_native && point.kind == CODE_MANAGED && !point.rule.kind && !point.interrupted)
        point.rule = UNWIND_BY_FRAME_POINTER;
    bool replaced = unwinder->point.replaces_caller;
    if (unwinder->stacks->learn && point.kind <= CODE_MANAGED)
        unwinder->stacks->learn(&(struct stack_step){registers.ip,
                                                     replaced ? point.from_sp : point.rule,
                                                     point.replaces_caller, replaced},
                                unwinder->stacks->learner);
    unwinder->registers = registers;
    unwinder->point = point;
    return true;
}

/* On arm64, from a function that has not saved its return address. It may have no frame at all. */
static bool follow_link(struct unwinder *unwinder, struct unwind_rule rule)
{
    struct registers caller = unwinder->registers;
    caller.ip = os_plain_return(unwinder->link);
    caller.sp = (rule.kind == UNWIND_FROM_SP ? caller.sp : caller.bp) + (uintptr_t)rule.top_offset;
    unwinder->link = 0;
    return caller.ip && caller.sp >= unwinder->registers.sp &&
           (!rule.bp_offset || load(unwinder, caller.sp + (uintptr_t)rule.bp_offset, &caller.bp)) &&
           arrive(unwinder, caller, ORIGIN_RETURN);
}

static bool follow(struct unwinder *unwinder, struct unwind_rule rule, enum origin origin)
{
    if (IS_ARM64 && rule.in_link)
        return follow_link(unwinder, rule);
    struct registers caller = unwinder->registers;
    unwinder->link = 0;
    caller.sp = (rule.kind == UNWIND_FROM_SP ? caller.sp : caller.bp) + (uintptr_t)rule.top_offset;
    uintptr_t bp_at = rule.bp_offset || rule.bp_at_top ? caller.sp + (uintptr_t)rule.bp_offset : 0;
    if (rule.kind == UNWIND_REALIGNED) {
        bp_at = caller.bp;
        if (!load(unwinder, caller.sp, &caller.sp))
            return false;
    }
    uintptr_t ip_at = caller.sp + (uintptr_t)(rule.return_offset ? rule.return_offset : -WORD);
    if (rule.sp_offset && !load(unwinder, caller.sp + (uintptr_t)rule.sp_offset, &caller.sp))
        return false;
    if (caller.sp <= unwinder->registers.sp || !load(unwinder, ip_at, &caller.ip))
        return false;
    caller.ip = os_plain_return(caller.ip);
    return (!bp_at || load(unwinder, bp_at, &caller.bp)) &&
           arrive(unwinder, caller, rule.resumes ? ORIGIN_INTERRUPTED : origin) &&
           ARRAY_PUSH(unwinder->stacks->returns, ip_at);
}

/* A stub has no frame, but may have pushed a few words. */
static bool leave_stub(struct unwinder *unwinder)
{
    if (IS_ARM64)
        return follow_link(unwinder, (struct unwind_rule){UNWIND_FROM_SP});
    for (int32_t pushes = 0; pushes <= MAX_STUB_PUSHES && unwinder->point.interrupted; pushes++) {
        if (follow(unwinder, (struct unwind_rule){UNWIND_FROM_SP, WORD + WORD * pushes},
                   pushes ? ORIGIN_GUESS : ORIGIN_RETURN))
            return true;
    }
    return false;
}

static bool step(struct unwinder *unwinder)
{
    const struct point *point = &unwinder->point;
    if (point->rule.kind == UNWIND_UNKNOWN)
        return leave_stub(unwinder);
    if (point->rule.kind == UNWIND_SIGNAL) {
        struct reader from = stack_from(unwinder, unwinder->registers.sp);
        struct registers interrupted;
        return os_signal_registers(from.next, from.left, &interrupted, &unwinder->link) &&
               interrupted.sp > unwinder->registers.sp &&
               arrive(unwinder, interrupted, ORIGIN_INTERRUPTED);
    }
    bool replaces_caller = point->replaces_caller;
    bool trusted = !IS_32_BIT && point->kind == CODE_RUNTIME && !point->interrupted;
    return follow(unwinder, point->rule, trusted ? ORIGIN_TABLES : ORIGIN_RETURN) &&
           (!replaces_caller ||
            (point->kind == CODE_MANAGED && follow(unwinder, point->from_sp, ORIGIN_RETURN)));
}

static bool is_outermost(struct unwinder *unwinder)
{
    uintptr_t bp = unwinder->registers.bp, caller_bp, caller_ip;
    return unwinder->point.rule.kind == UNWIND_OUTERMOST ||
           (unwinder->point.rule.may_be_first && load(unwinder, bp, &caller_bp) && !caller_bp &&
            load(unwinder, bp + WORD, &caller_ip) && !caller_ip);
}

/* Fills `unwound`. Returns the label that stands for the callers that are missing, or 0. */
static enum stack_label unwind(struct stacks *stacks, const struct os_sample *sample)
{
    struct unwinder unwinder = {stacks, sample, .link = sample->link};
    stacks->unwound.count = stacks->returns.count = 0;
    for (bool going = arrive(&unwinder, sample->registers,
                             stacks->learn ? ORIGIN_RETURN : ORIGIN_INTERRUPTED);
         going; going = step(&unwinder)) {
        if (unwinder.point.kind != CODE_STUB && (stacks->unwound.count == STACK_MAX_FRAMES ||
                                                 !ARRAY_PUSH(stacks->unwound, unwinder.point)))
            return LABEL_CUT;
        if (is_outermost(&unwinder))
            return 0;
    }
    return unwinder.ran_out && sample->cut ? LABEL_CUT : LABEL_BROKEN;
}

static void add_frame(struct stacks *stacks, uint32_t frame)
{
    if (frame)
        (void)ARRAY_PUSH(stacks->path, frame);
}

/* The agent's work, with all that it calls, is one frame. Returns the first frame outside it. */
static const struct point *add_agent(struct stacks *stacks, const struct point *first,
                                     const struct point *end)
{
    const struct point *outside = first;
    bool after_fault = false;
    for (const struct point *point = first; point < end; point++) {
        outside = point->kind >= CODE_AGENT ? point + 1 : outside;
        after_fault |= point->kind == CODE_AFTER_FAULT;
    }
    if (outside > first && !after_fault)
        add_frame(stacks, store_label_frame(stacks, LABEL_AGENT));
    return outside;
}

/* Adds a run of native frames. The insides of the JIT and the GC are one frame each, and so is what
 * led the runtime there. What the runtime does to start a thread is left out. */
static void add_native(struct stacks *stacks, const struct point *first, const struct point *end,
                       uint32_t note, bool outermost)
{
    bool has_callees = stacks->path.count;
    first = add_agent(stacks, first, end);
    const struct point *outside = first; /* the runtime */
    bool compiling = false;
    for (const struct point *point = first; point < end; point++) {
        outside = point->kind == CODE_NATIVE ? outside : point + 1;
        compiling |= point->kind == CODE_JIT;
    }
    if (outside > first && (compiling || note & (NOTE_COMPILING | NOTE_IN_GC_PAUSE))) {
        add_frame(stacks, store_label_frame(stacks, compiling || note & NOTE_COMPILING ? LABEL_JIT
                                                                                       : LABEL_GC));
        first = outermost ? end : outside;
    } else if (outermost && has_callees && first < end && first->kind == CODE_RUNTIME) {
        first = end;
    } else if (outermost && !has_callees && outside > first) {
        end = outside;
    }
    for (; first < end; first++)
        add_frame(stacks, store_native_frame(stacks, first->library, first->place));
}

static void forget_unloaded_libraries(struct stacks *stacks)
{
    uint64_t unloads = os_library_unloads();
    if (unloads != stacks->library_unloads)
        store_forget_points(&stacks->points);
    stacks->library_unloads = unloads;
}

enum stack_label store_unwind(struct stacks *stacks, const struct os_sample *sample)
{
    forget_unloaded_libraries(stacks);
    return unwind(stacks, sample);
}

static void add_unwound(struct stacks *stacks, const struct os_sample *sample)
{
    enum stack_label missing = store_unwind(stacks, sample);
    const struct point *first = stacks->unwound.items, *end = ARRAY_END(stacks->unwound);
    for (const struct point *point = first, *next; point < end; point = next) {
        for (next = point; next < end && next->kind != CODE_MANAGED;)
            next++;
        if (next > point)
            add_native(stacks, point, next, point == first ? sample->note : 0,
                       next == end && !missing);
        else
            add_frame(stacks, next++->frame);
    }
    if (missing)
        add_frame(stacks, store_label_frame(stacks, missing));
}

uint32_t stacks_of_sample(struct stacks *stacks, const struct os_sample *sample)
{
    os_lock(&stacks->lock);
    if (sample->note & NOTE_GC_THREAD)
        add_frame(stacks, store_label_frame(stacks, LABEL_GC));
    else
        add_unwound(stacks, sample);
    uint32_t stack = store_path(stacks);
    os_unlock(&stacks->lock);
    return stack;
}

struct call {
    struct stacks *stacks;
    const struct os_sample *sample;
    void (*learn)(const struct stack_step *step, void *context);
    void *context;
    uint32_t stack;
};

static void *unwind_call(void *argument)
{
    struct call *call = argument;
    struct stacks *stacks = call->stacks;
    os_lock(&stacks->lock);
    stacks->learn = call->learn;
    stacks->learner = call->context;
    add_unwound(stacks, call->sample);
    stacks->learn = NULL;
    call->stack = store_path(stacks);
    os_unlock(&stacks->lock);
    return NULL;
}

/* Asked about an address, the runtime makes a thread of its own wait for a suspension to end. That
 * would be with our lock held, which a thread that has yet to be suspended may be waiting for. */
uint32_t stacks_of_call(struct stacks *stacks, const struct os_sample *sample,
                        void (*learn)(const struct stack_step *step, void *context), void *context)
{
    struct call call = {stacks, sample, learn, context};
    clr_id thread = 0;
    if (!COM_SUCCEEDS(runtime.info, GetCurrentThreadID, &thread) || !thread)
        unwind_call(&call);
    else if (!os_thread_run(OS_OWN_THREAD " stack", unwind_call, &call))
        return stacks_unknown(stacks).number;
    return call.stack;
}

uint32_t stacks_label(struct stacks *stacks, enum stack_label label)
{
    os_lock(&stacks->lock);
    add_frame(stacks, store_label_frame(stacks, label));
    uint32_t stack = store_path(stacks);
    os_unlock(&stacks->lock);
    return stack;
}

uint32_t stacks_unwind_here(struct stacks *stacks)
{
    struct os_sample here;
    os_sample_here(&here);
    os_lock(&stacks->lock);
    forget_unloaded_libraries(stacks);
    bool whole = !unwind(stacks, &here);
    for (size_t i = 0; whole && i < stacks->unwound.count; i++)
        add_frame(stacks, stacks->unwound.items[i].frame);
    uint32_t stack = store_path(stacks);
    os_unlock(&stacks->lock);
    return whole ? stack : stacks_here(stacks).number;
}
