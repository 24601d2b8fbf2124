#include "model/stack_profile.h"

#include "base/need.h"
#include "model/profile.h"

struct builder {
    struct stack_profile *profile;
    struct recording *recording;
    struct map children;     /* parent and method, to a node */
    ARRAY(uint32_t) leaves;  /* by stack */
    ARRAY(uint32_t) latest;  /* by node: its last place in `slices`, plus 1 */
    struct map type_methods; /* by the address of the name, plus 1 */
    struct shown_stack shown;
    uint32_t node; /* that values are added to */

    /* Of calls. */
    ARRAY(uint32_t) last_children;
    uint64_t since_ticks, from_ns, to_ns;
};

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t method, bool is_users)
{
    struct stack_profile *profile = builder->profile;
    uint32_t node = (uint32_t)map_get(&builder->children, map_pair(parent, method));
    if (!node) {
        node = (uint32_t)profile->nodes.count;
        need(ARRAY_PUSH(profile->nodes,
                        (struct weighted_node){parent, method, .is_users = is_users}) &&
             map_put(&builder->children, map_pair(parent, method), node));
    }
    return node;
}

uint32_t slice_at(struct slicing slicing, uint64_t ns)
{
    return (uint32_t)MIN((ns - MIN(ns, slicing.start_ns)) / slicing.slice_ns, slicing.count - 1);
}

void weight_spread(const struct weight *weight, struct slicing slicing,
                   void (*add)(void *context, uint32_t slice, uint64_t value), void *context)
{
    uint32_t slice = slice_at(slicing, weight->start_ns);
    uint64_t given = 0;
    for (; slice + 1 < slicing.count; slice++) {
        uint64_t edge_ns = slicing.start_ns + (slice + 1) * slicing.slice_ns;
        if (edge_ns >= weight->end_ns)
            break;
        double share =
            (double)(edge_ns - weight->start_ns) / (double)(weight->end_ns - weight->start_ns);
        uint64_t due = (uint64_t)MIN(share * (double)weight->value, 1e19);
        due = MIN(due, weight->value);
        add(context, slice, due - given);
        given = due;
    }
    add(context, slice, weight->value - given);
}

static void add_slice(void *context, uint32_t slice, uint64_t value)
{
    struct builder *builder = context;
    struct stack_profile *profile = builder->profile;
    need(ARRAY_EXTEND(builder->latest, (size_t)builder->node + 1));
    uint32_t *latest = &builder->latest.items[builder->node];
    if (*latest && profile->slices.items[*latest - 1].slice == slice) {
        profile->slices.items[*latest - 1].value += value;
    } else if (value) {
        need(ARRAY_PUSH(profile->slices, (struct stack_slice){builder->node, slice, value}));
        *latest = (uint32_t)profile->slices.count;
    }
}

static uint32_t leaf_of(struct builder *builder, uint32_t stack)
{
    need(ARRAY_EXTEND(builder->leaves, (size_t)stack + 1));
    uint32_t node = builder->leaves.items[stack];
    if (node)
        return node;
    stack_show_filled(builder->recording, stack, &builder->shown);
    for (size_t i = builder->shown.count; i--;)
        node = child_of(builder, node, builder->shown.items[i].method,
                        builder->shown.items[i].is_users);
    return builder->leaves.items[stack] = node;
}

static uint32_t method_of_type(struct builder *builder, const char *type)
{
    uint64_t method = map_get(&builder->type_methods, (uintptr_t)type);
    if (!method)
        need(map_put(&builder->type_methods, (uintptr_t)type,
                     method = method_made_up(builder->recording, type) + 1));
    return (uint32_t)method - 1;
}

static void hear_weight(void *context, const struct weight *weight)
{
    struct builder *builder = context;
    struct stack_profile *profile = builder->profile;
    const char *type = weight->type;
    if (!type && profile->kind == WEIGHT_LOCKS)
        type = "(lock)";
    builder->node = leaf_of(builder, weight->stack);
    if (type)
        builder->node = child_of(builder, builder->node, method_of_type(builder, type), true);
    profile->nodes.items[builder->node].self += weight->value;
    profile->nodes.items[builder->node].count += weight->count;
    profile->estimated |= weight->estimated;
    if (profile->slicing.count)
        weight_spread(weight, profile->slicing, add_slice, builder);
    if (profile->listener.hear)
        profile->listener.hear(profile->listener.context, weight);
}

static void own_up_to_stacks(const struct stack_profile *profile, const struct recording *recording,
                             struct caveats *caveats)
{
    const char **roots = need_zeroed(profile->nodes.count, sizeof *roots);
    double cut = 0, broken = 0;
    for (size_t i = 1; i < profile->nodes.count; i++) {
        const struct weighted_node *node = &profile->nodes.items[i];
        roots[i] = node->parent ? roots[node->parent] : recording->methods.items[node->method].name;
        double percent = 100 * (double)node->self / (double)MAX(profile->whole, 1);
        cut += node->self && text_equal(roots[i], METHOD_CUT) ? percent : 0;
        broken += node->self && text_equal(roots[i], METHOD_BROKEN) ? percent : 0;
    }
    free(roots);
    if (cut > 0)
        caveats_lack(
            caveats,
            "%.1f%% is in stacks too deep to keep whole; their outer frames are " METHOD_CUT, cut);
    if (broken >= 5)
        caveats_warn(caveats,
                     "%.1f%% is under " METHOD_BROKEN
                     ", and is missing from the totals of those callers",
                     broken);
}

/* Gives the innermost call the time since the last step, hooks and all. */
static void pass_time(struct walk *walk, struct builder *builder, uint64_t ticks)
{
    const struct stack_profile *profile = builder->profile;
    if (builder->node && ticks > builder->since_ticks) {
        struct weight weight = {
            MAX(timeline_ns(&walk->timeline, builder->since_ticks), builder->from_ns),
            MIN(timeline_ns(&walk->timeline, ticks), builder->to_ns)};
        weight.value = weight.end_ns - MIN(weight.start_ns, weight.end_ns);
        weight_spread(&weight, profile->slicing, add_slice, builder);
    }
    builder->since_ticks = ticks;
}

static void enter_call(struct walk *walk, const struct frame *frame)
{
    struct builder *builder = walk->context;
    struct stack_profile *profile = builder->profile;
    walk->stop |= profile->nodes.count > PROFILE_MAX_PATHS;
    if (walk->stop)
        return;
    if (profile->slicing.count)
        pass_time(walk, builder, frame->start_ticks);
    need(ARRAY_EXTEND(builder->last_children, profile->nodes.count));
    uint32_t *last = &builder->last_children.items[builder->node];
    if (!*last || profile->nodes.items[*last].method != frame->method)
        *last = child_of(builder, builder->node, frame->method, true);
    builder->node = *last;
}

static void leave_call(struct walk *walk, const struct frame *frame)
{
    struct builder *builder = walk->context;
    if (builder->profile->slicing.count)
        pass_time(walk, builder, frame->end_ticks);
    struct weighted_node *node = &builder->profile->nodes.items[builder->node];
    node->self += frame->self_ns;
    node->count += (double)frame->calls;
    builder->node = node->parent;
}

/* The slices of calls have the hooks' cost in them, which the nodes do not. */
static void fit_slices(struct stack_profile *profile)
{
    struct left {
        uint64_t raw, self;
    } *lefts = need_zeroed(profile->nodes.count, sizeof *lefts);
    ARRAY_EACH (slice, profile->slices) {
        lefts[slice->node].raw += slice->value;
        lefts[slice->node].self = profile->nodes.items[slice->node].self;
    }
    ARRAY_EACH (slice, profile->slices) {
        struct left *left = &lefts[slice->node];
        uint64_t raw = slice->value;
        double due = (double)raw / (double)MAX(left->raw, 1) * (double)left->self;
        slice->value = raw == left->raw ? left->self : MIN((uint64_t)MIN(due, 1e19), left->self);
        left->raw -= raw;
        left->self -= slice->value;
    }
    free(lefts);
}

static void mark_framework(struct stack_profile *profile, struct recording *recording)
{
    struct map framework = {0};
    ARRAY_EACH (module, recording->modules) {
        if (module_is_framework(*module))
            need(map_put(&framework, intern_number(&recording->strings, (*module)->name), 1));
    }
    for (size_t i = 1; i < profile->nodes.count; i++) {
        struct weighted_node *node = &profile->nodes.items[i];
        node->is_users = !map_get(&framework, recording->methods.items[node->method].module_number);
    }
    map_free(&framework);
}

static bool add_calls(struct builder *builder, const struct selection *selection,
                      struct caveats *caveats, struct error *err)
{
    struct stack_profile *profile = builder->profile;
    enum tracing_mode mode = selection_tracing(selection, builder->recording);
    profile->timed = mode == TRACING_CALLS;
    if (!selection_check_call_times(selection, builder->recording, err))
        return false;
    profile->slicing.count = profile->timed ? profile->slicing.count : 0;
    builder->from_ns = selection->from_ns;
    builder->to_ns = selection->to_ns;
    struct walk walk = {builder->recording, caveats, enter_call, leave_call, builder};
    walk_selection(&walk, selection);
    walk_free(&walk);
    if (walk.stop)
        return error_set(err, "Narrow it with --thread, --from and --to.",
                         "the calls have more than %d distinct paths", PROFILE_MAX_PATHS);
    if (walk.unfinished)
        caveats_warn(caveats, "some calls had not returned when the recording ended; times run "
                              "until then");
    if (mode == TRACING_COUNTS_UNTIMED) {
        profile->unit = "count";
        ARRAY_EACH (node, profile->nodes)
            node->self = (uint64_t)MIN(node->count, 1e19);
    }
    fit_slices(profile);
    mark_framework(profile, builder->recording);
    return true;
}

static void add_weights(struct builder *builder, const struct selection *selection,
                        struct caveats *caveats)
{
    EACH_SELECTED (process, selection, builder->recording) {
        struct activity activity = activity_open(builder->recording, process, selection, caveats);
        weights_read(builder->profile->kind, &activity,
                     (struct weight_listener){hear_weight, builder});
    }
}

bool stack_profile_possible(enum weight_kind kind, const struct recording *recording,
                            const struct selection *selection, struct error *err)
{
    return (kind == WEIGHT_CALLS && selection_tracing(selection, recording)) ||
           selection_needs_probe(selection, recording, weight_names[kind], err);
}

unsigned stack_profile_rests_on(enum weight_kind kind)
{
    static const enum notice_subject subjects[WEIGHT_KINDS] = {
        NOTICE_SAMPLES,     NOTICE_SAMPLES,    NOTICE_CALLS,
        NOTICE_ALLOCATIONS, NOTICE_EXCEPTIONS, NOTICE_LOCKS};
    return RESTS_ON(subjects[kind]);
}

bool stack_profile_build(struct stack_profile *profile, struct recording *recording,
                         const struct selection *selection, struct caveats *caveats,
                         struct error *err)
{
    enum weight_kind kind = profile->kind;
    if (!stack_profile_possible(kind, recording, selection, err))
        return false;
    caveats_of_recording(caveats, recording, selection, stack_profile_rests_on(kind));
    profile->unit = weight_unit(kind);
    profile->timed = !recording->merged;
    profile->slicing.count = profile->timed ? profile->slicing.count : 0;
    need(ARRAY_EXTEND(profile->nodes, 1));
    struct builder builder = {profile, recording};
    bool built = kind != WEIGHT_CALLS || add_calls(&builder, selection, caveats, err);
    if (kind != WEIGHT_CALLS)
        add_weights(&builder, selection, caveats);
    ARRAY_EACH (node, profile->nodes)
        profile->whole += node->self;
    if (kind != WEIGHT_CALLS)
        own_up_to_stacks(profile, recording, caveats);
    map_free(&builder.children);
    map_free(&builder.type_methods);
    ARRAY_FREE(builder.leaves);
    ARRAY_FREE(builder.latest);
    ARRAY_FREE(builder.shown);
    ARRAY_FREE(builder.last_children);
    return built;
}

void stack_profile_free(struct stack_profile *profile)
{
    ARRAY_FREE(profile->nodes);
    ARRAY_FREE(profile->slices);
}
