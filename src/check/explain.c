/* The evidence for a rule that is broken. */
#include "base/need.h"
#include "check/parts.h"
#include "check/reading.h"
#include "model/stack_profile.h"
#include "views/ask.h"
#include "views/heap/views.h"

enum { MAX_PARTS = 3, MAX_PATHS = 3, MAX_FRAMES = 8 };

struct evidence {
    struct parts parts;
    struct stack_profile calls; /* of calls, a part's `stack` is a node of this */
};

static void gather_callers(struct evidence *evidence, const struct reading *reading,
                           const struct rule *rule)
{
    struct recording *recording = reading->side->recording;
    struct stack_profile *profile = &evidence->calls;
    struct caveats ignored = {0};
    struct error err;
    profile->kind = WEIGHT_CALLS;
    bool built = stack_profile_build(profile, recording, &reading->selection, &ignored, &err);
    for (size_t i = 1; built && i < profile->nodes.count; i++) {
        const struct weighted_node *node = &profile->nodes.items[i];
        const struct method *methods = recording->methods.items;
        if (node->count == 0 || !rule_names(rule, methods[node->method].name))
            continue;
        struct part *part = parts_find(
            &evidence->parts, node->parent ? methods[profile->nodes.items[node->parent].method].name
                                           : "(no traced caller)");
        part->of[FACET_COUNT].value += node->count;
        part->stack = node->count > part->largest ? (uint32_t)i : part->stack;
        part->largest = MAX(part->largest, node->count);
    }
    caveats_free(&ignored);
}

static bool has_stacks(enum source source)
{
    return source != SOURCE_HEAP && source != SOURCE_PAUSES;
}

static void gather(struct evidence *evidence, const struct reading *reading,
                   const struct rule *rule)
{
    if (rule->measure->source == SOURCE_CALLS) {
        gather_callers(evidence, reading, rule);
        return;
    }
    ARRAY_EACH (entry, reading->survey->entries) {
        if (entry->of[rule->measure->facet].value > 0 && rule_names(rule, entry->subject))
            parts_add(&evidence->parts, reading->side->recording, entry,
                      has_stacks(rule->measure->source), rule->measure->facet);
    }
}

static void add_frame(struct buffer *out, size_t depth, const char *name)
{
    if (depth <= MAX_FRAMES)
        buffer_printf(out, "%s%s", depth ? " <- " : "  ", depth < MAX_FRAMES ? name : "...");
}

/* From the user's innermost frame, and the one that it called, to the user's outermost. */
static void add_stack(struct buffer *out, struct recording *recording, uint32_t stack)
{
    struct shown_stack shown = {0};
    stack_show(recording, stack, &shown);
    const struct shown_frame *users = stack_users_frame(&shown);
    size_t first = users && users > shown.items ? (size_t)(users - shown.items) - 1 : 0,
           end = shown.count;
    while (users && users->is_users && !shown.items[end - 1].is_users)
        end--;
    size_t depth = 0;
    for (size_t i = first; i < end; i++) {
        const char *name = frame_name(recording, &shown.items[i]);
        if (!text_starts(name, "System.Runtime.") && !text_equal(name, METHOD_RUNTIME))
            add_frame(out, depth++, name);
    }
    buffer_add_text(out, depth ? "\n" : "");
    ARRAY_FREE(shown);
}

static void add_calls(struct buffer *out, const struct recording *recording,
                      const struct stack_profile *profile, uint32_t node)
{
    for (size_t depth = 0; node; depth++, node = profile->nodes.items[node].parent)
        add_frame(out, depth, recording->methods.items[profile->nodes.items[node].method].name);
    buffer_add_text(out, "\n");
}

static void add_paths(struct buffer *out, const struct reading *reading, const char *type,
                      uint64_t limit)
{
    const struct side *side = reading->side;
    struct question question = {
        side->recording,
        &heap_paths_view,
        &reading->selection,
        {"--type", type, side->snapshot ? "--snapshot" : NULL, side->snapshot},
        limit + 1};
    struct answer answer;
    struct error err;
    bool answered = ask(&answer, &question, &err);
    size_t held = 0;
    for (size_t row = 0; answered && row < answer.rows; row++) {
        if (!text_equal(answer_cell(&answer, row, "root_kind").text, "finalizer_queue") &&
            held++ < limit)
            buffer_printf(out, "  %s held by %s\n",
                          units_count(answer_cell(&answer, row, "count").number).text,
                          answer_cell(&answer, row, "path").text);
    }
    if (answered && (answer.cut || held > limit))
        buffer_add_text(out, "  and more by other paths, which `clrsight heap paths` lists\n");
    answer_free(&answer);
}

/* Of all that were allocated, since a snapshot does not tell it of each object. */
static void add_origin(struct buffer *out, const struct reading *reading, const char *type)
{
    struct selection selection = reading->selection;
    struct error err;
    struct parts origins = {0};
    struct buffer place = {0};
    selection.tests = NULL;
    const struct survey *survey = side_survey(reading->side, SOURCE_ALLOC, &selection, &err);
    for (size_t i = 0; survey && i < survey->entries.count; i++) {
        if (text_equal(survey->entries.items[i].subject, type))
            parts_add(&origins, reading->side->recording, &survey->entries.items[i], true,
                      FACET_SIZE);
    }
    const struct part *most = origins.all.items;
    ARRAY_EACH (part, origins.all)
        most = part->of[FACET_SIZE].value > most->of[FACET_SIZE].value ? part : most;
    if (most)
        buffer_printf(out, "  the type is allocated %sin %s%s%s\n",
                      origins.all.count > 1 || survey->unseen[FACET_SIZE].step > 0 ? "mostly " : "",
                      most->name, most->file ? " " : "",
                      query_place(&place, NULL, most->file, most->line));
    buffer_free(&place);
    parts_free(&origins);
}

static int largest_first(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->largest != b->largest ? COMPARE(b->largest, a->largest) : strcmp(a->name, b->name);
}

static void add_part(struct buffer *out, const struct reading *reading, const struct rule *rule,
                     const struct evidence *evidence, const struct part *part, bool grown)
{
    static const char *const links[SOURCES] = {[SOURCE_CALLS] = "from",
                                               [SOURCE_ALLOC] = "from",
                                               [SOURCE_HEAP] = "of",
                                               [SOURCE_UNDISPOSED] = "created in",
                                               [SOURCE_EXCEPTIONS] = "thrown from",
                                               [SOURCE_PAUSES] = "for"};
    enum source source = rule->measure->source;
    struct buffer place = {0};
    buffer_printf(
        out, "%s %s %s%s%s\n",
        (grown ? amount_change_text : amount_text)(part->largest, rule->measure->unit).text,
        links[source], part->name, part->file ? " " : "",
        query_place(&place, NULL, part->file, part->line));
    buffer_free(&place);
    if (source == SOURCE_CALLS) {
        add_calls(out, reading->side->recording, &evidence->calls, part->stack);
    } else if (source == SOURCE_HEAP) {
        add_paths(out, reading, part->name, evidence->parts.all.count > 1 ? 1 : MAX_PATHS);
        if (part->is_users)
            add_origin(out, reading, part->name);
    } else if (has_stacks(source)) {
        add_stack(out, reading->side->recording, part->stack);
    }
}

void reading_explain(const struct reading *reading, const struct reading *baseline,
                     const struct rule *rule, struct buffer *out)
{
    enum facet facet = rule->measure->facet;
    struct evidence now = {0}, before = {0};
    bool grown = baseline && rule->measure->source != SOURCE_PAUSES;
    gather(&now, reading, rule);
    if (grown)
        gather(&before, baseline, rule);
    ARRAY_EACH (part, now.parts.all)
        part->largest =
            part->of[facet].value - parts_find(&before.parts, part->name)->of[facet].value;
    ARRAY_SORT(now.parts.all, largest_first);
    /* What is less than a hundredth of the first explains nothing. */
    for (size_t i = 0; i < MIN(now.parts.all.count, MAX_PARTS); i++) {
        const struct part *part = &now.parts.all.items[i];
        if (part->largest > 0 && part->largest * 100 >= now.parts.all.items->largest)
            add_part(out, reading, rule, &now, part, grown);
    }
    parts_free(&now.parts);
    parts_free(&before.parts);
    stack_profile_free(&now.calls);
    stack_profile_free(&before.calls);
}
