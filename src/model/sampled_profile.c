#include "model/sampled_profile.h"

#include "base/need.h"

struct builder {
    struct sampled_profile *out;
    struct recording *recording;
    enum grouping grouping;
    struct method_filter *callees;
    struct map places;
    struct shown_stack shown;
};

static uint32_t tally_of(struct builder *builder, uint64_t key, struct tally first)
{
    struct sampled_profile *out = builder->out;
    uint64_t place = map_get(&builder->places, key);
    if (!place)
        need(map_put(&builder->places, key, place = out->profile.tallies.count) &&
             ARRAY_PUSH(out->profile.tallies, first) &&
             ARRAY_EXTEND(out->details, out->profile.tallies.count));
    return (uint32_t)place;
}

/* The tally that a frame adds to, or 0. `above` is that of its caller. */
static uint32_t tally_for(struct builder *builder, const struct shown_frame *frame, uint32_t above)
{
    struct recording *recording = builder->recording;
    uint32_t method = frame->method, place;
    switch (builder->grouping) {
    case GROUP_BY_MODULE: /* the GC and the JIT are modules of their own */
        return tally_of(builder,
                        *recording->methods.items[method].module
                            ? recording->methods.items[method].module_number
                            : map_pair(1, method),
                        (struct tally){method});
    case GROUP_BY_CALLER:
        if (!method_filter_matches(builder->callees, recording, method))
            return 0;
        method = frame == &ARRAY_LAST(builder->shown) ? method_made_up(recording, "(no caller)")
                                                      : frame[1].method;
        return tally_of(builder, method, (struct tally){method});
    case GROUP_BY_PATH:
        return tally_of(builder, map_pair(above, method), (struct tally){method, .parent = above});
    case GROUP_BY_LINE:
        place = tally_of(builder, map_pair((uint32_t)frame->line, method), (struct tally){method});
        builder->out->details.items[place].line = frame->line;
        builder->out->details.items[place].file = frame->file;
        return place;
    default:
        return tally_of(builder, method, (struct tally){method});
    }
}

static void add_stack(struct builder *builder, const struct time_share *share)
{
    const struct split *split = &share->split;
    struct sampled_profile *out = builder->out;
    struct shown_stack *shown = &builder->shown;
    uint64_t ns = split_total(split, true);
    stack_show_filled(builder->recording, share->of, shown);
    const char *outermost = frame_name(builder->recording, &ARRAY_LAST(*shown));
    out->whole_ns += ns;
    out->cut_ns += text_equal(outermost, METHOD_CUT) ? ns : 0;
    out->broken_ns += text_equal(outermost, METHOD_BROKEN) ? ns : 0;
    uint32_t place = 0;
    for (size_t i = shown->count; i--;) {
        if (!(place = tally_for(builder, &shown->items[i], place)))
            continue;
        struct tally *tally = &out->profile.tallies.items[place];
        struct tally_detail *detail = &out->details.items[place];
        tally->self_ns += i ? 0 : ns;
        if (detail->last_share == share)
            continue;
        detail->last_share = share;
        tally->total_ns += ns;
        for (size_t kind = 0; kind < TIME_KINDS; kind++)
            detail->total.ns[kind] += split->ns[kind];
    }
}

void sampled_profile_build(struct sampled_profile *out, struct recording *recording,
                           const struct time_spent *spent, enum grouping grouping,
                           struct method_filter *callees)
{
    *out = (struct sampled_profile){0};
    struct builder builder = {out, recording, grouping, callees};
    need(ARRAY_EXTEND(out->profile.tallies, 1) && ARRAY_EXTEND(out->details, 1));
    ARRAY_EACH (share, spent->by_stack)
        add_stack(&builder, share);
    map_free(&builder.places);
    ARRAY_FREE(builder.shown);
}

void sampled_profile_free(struct sampled_profile *profile)
{
    ARRAY_FREE(profile->profile.tallies);
    ARRAY_FREE(profile->details);
}
