#include "check/changes.h"

#include "base/need.h"
#include "check/parts.h"
#include "check/stretch.h"
#include "model/pauses.h"

#include <math.h>

/* More than a rule is given, since thousands of rows each have their chance to stray. */
#define STANDARD_ERRORS 4.0

enum {
    SMALL_BYTES = 64 * 1000,
    FEW_OBJECTS = 10,
    MACHINE_PERCENT = 15,
    TOTAL_FACTOR = 4,
    WINDOWS_DIFFER_PERCENT = 10
};

/* Elapsed time is measured once and has no error of its own, but a busy machine stretches it. */
static const struct aspect aspects[] = {
    {"cpu", "method", SOURCE_CPU, FACET_SIZE, UNIT_NS, 25, 50 * NS_PER_MS},
    {"wall", "method", SOURCE_WALL, FACET_SIZE, UNIT_NS, 50, 50 * NS_PER_MS},
    {"locks", "method", SOURCE_LOCKS, FACET_SIZE, UNIT_NS, 50, 50 * NS_PER_MS},
    {"calls", "method", SOURCE_CALLS, FACET_COUNT, UNIT_COUNT, 2},
    {"calls.self", "method", SOURCE_CALLS, FACET_SIZE, UNIT_NS, 50, 50 * NS_PER_MS},
    {"alloc", "method", SOURCE_ALLOC, FACET_SIZE, UNIT_BYTES, 2, SMALL_BYTES},
    {"alloc", "type", SOURCE_ALLOC, FACET_SIZE, UNIT_BYTES, 2, SMALL_BYTES},
    {"heap", "type", SOURCE_HEAP, FACET_SIZE, UNIT_BYTES, 2, SMALL_BYTES},
    {"undisposed", "type", SOURCE_UNDISPOSED, FACET_COUNT, UNIT_COUNT, 2, FEW_OBJECTS},
    {"exceptions", "type", SOURCE_EXCEPTIONS, FACET_COUNT, UNIT_COUNT, 2},
    {"gc.pause", NULL, SOURCE_PAUSES, FACET_SIZE, UNIT_NS, 50, 50 * NS_PER_MS},
};

/* A survey, grouped. */
struct grouped {
    const struct survey *survey;
    struct parts parts;
    struct part total;
    bool left_out; /* a test platform's own work */
};

static void group(struct grouped *grouped, const struct side *side, const struct aspect *aspect)
{
    bool by_stack =
        aspect->by && text_equal(aspect->by, "method") && aspect->source != SOURCE_CALLS;
    bool varies = aspect->unit == UNIT_NS || aspect->source == SOURCE_CALLS;
    ARRAY_EACH (entry, grouped->survey->entries) {
        if (varies && entry->is_platforms && !side->selection.tests) {
            grouped->left_out = true;
            continue;
        }
        amount_add(&grouped->total.of[aspect->facet], entry->of[aspect->facet]);
        /* One long pause is chance, where many are not. */
        if (aspect->source == SOURCE_PAUSES)
            grouped->total.of[FACET_SIZE].variance += pow(entry->of[FACET_SIZE].value, 2);
        if (aspect->by && entry->of[aspect->facet].value > 0)
            parts_add(&grouped->parts, side->recording, entry, by_stack, aspect->facet);
    }
}

/* A timer samples the CPU evenly, so only where a thread's stay in a method begins and ends is
 * chance. Some error is kept for long stays too, since briefer runs differ more. */
static double variance_of(const struct part *part, const struct aspect *aspect)
{
    const struct amount *amount = &part->of[aspect->facet];
    return aspect->source == SOURCE_CPU ? MAX(part->stays, amount->variance / 4) : amount->variance;
}

/* The framework keeps a few objects more or less in each run; of the user's own, each counts. */
static void add_change(struct changes *changes, const struct aspect *aspect,
                       const struct grouped *sides, const struct part *old, const struct part *new)
{
    struct amount before = old->of[aspect->facet], after = new->of[aspect->facet];
    double chance = STANDARD_ERRORS * sqrt(variance_of(old, aspect) + variance_of(new, aspect));
    double rise = after.value - before.value;
    /* A machine that is slower looks just like a change in a method that has all the CPU time. */
    double share = before.value / MAX(sides[0].total.of[aspect->facet].value, 1);
    double percent =
        changes->percent >= 0
            ? changes->percent
            : aspect->percent + (aspect->source == SOURCE_CPU ? share * MACHINE_PERCENT : 0);
    double least = old->is_users || new->is_users ? 0 : aspect->least;
    least *= !new->name && aspect->unit == UNIT_BYTES ? TOTAL_FACTOR : 1;
    double usual = MAX(MIN(before.value, after.value) * percent / 100, least);
    const struct part *placed = new->file ? new : old;
    struct change change = {aspect,
                            new->name ? intern_keep(&changes->names, new->name) : NULL,
                            placed->file,
                            placed->line,
                            before.value,
                            after.value,
                            hypot(chance, usual)};
    change.is_real = fabs(rise) > change.noise;
    need(ARRAY_PUSH(changes->all, change));
}

static int by_rise(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    double first = a->new - a->old, second = b->new - b->old;
    return first != second ? COMPARE(second, first) : strcmp(a->name, b->name);
}

static void compare(struct changes *changes, const struct aspect *aspect, struct grouped *sides)
{
    if (!changes->compared.count || !text_equal(ARRAY_LAST(changes->compared), aspect->name)) {
        need(words_add(&changes->compared, aspect->name));
        add_change(changes, aspect, sides, &sides[0].total, &sides[1].total);
    }
    size_t first = changes->all.count;
    ARRAY_EACH (old, sides[0].parts.all)
        parts_find(&sides[1].parts, old->name);
    ARRAY_EACH (new, sides[1].parts.all)
        add_change(changes, aspect, sides, parts_find(&sides[0].parts, new->name), new);
    qsort(changes->all.items + first, changes->all.count - first, sizeof *changes->all.items,
          by_rise);
}

static const char *const side_prefixes[] = {"the old recording: ", "the new recording: "};

static bool has_probe(const struct side *side, enum source source)
{
    static const char *const probes[SOURCES] = {"cpu",  "wall",    "locks",      "calls", "alloc",
                                                "heap", "dispose", "exceptions", "events"};
    bool found = false;
    ARRAY_EACH (process, side->recording->processes)
        found |= source == SOURCE_CALLS ? (*process)->tracing != TRACING_OFF
                                        : process_has_probe(*process, probes[source]);
    return found;
}

static void add_aspect(struct changes *changes, const struct aspect *aspect,
                       struct side *const *sides)
{
    struct grouped grouped[2] = {0};
    struct error errors[2] = {0};
    bool there[2];
    for (size_t i = 0; i < 2; i++) {
        const struct survey *survey =
            side_survey(sides[i], aspect->source, &sides[i]->selection, &errors[i]);
        grouped[i].survey = survey;
        there[i] = survey && !(survey->untimed && aspect->facet == FACET_SIZE) &&
                   stretch_check(sides[i]->recording, &sides[i]->selection, aspect->source, survey,
                                 &(bool){false}, &errors[i]);
    }
    if (there[0] != there[1])
        caveats_warn(&changes->caveats, "`%s` is not compared; %s%s", aspect->name,
                     side_prefixes[there[0]],
                     *errors[there[0]].message ? errors[there[0]].message : "it has no times");
    else if (*errors[0].message && has_probe(sides[0], aspect->source))
        caveats_warn(&changes->caveats, "`%s` is not compared: %s", aspect->name,
                     errors[0].message);
    if (!there[0] || !there[1])
        return;
    for (size_t i = 0; i < 2; i++) {
        caveats_add(&changes->caveats, &grouped[i].survey->caveats, side_prefixes[i]);
        group(&grouped[i], sides[i], aspect);
    }
    if (grouped[0].left_out || grouped[1].left_out)
        caveats_warn(
            &changes->caveats,
            "times and calls leave out the test platform's own work, which differs in each run");
    compare(changes, aspect, grouped);
    parts_free(&grouped[0].parts);
    parts_free(&grouped[1].parts);
}

/* How long its processes were watched, unless each was from its start to its exit. */
static uint64_t window_ns(const struct side *side, bool *whole)
{
    uint64_t longest = 0;
    EACH_SELECTED (process, &side->selection, side->recording) {
        struct time_range range = selection_range(&side->selection, side->recording, process);
        uint64_t paused_ns = pauses_ns(side->recording, process, range);
        longest = MAX(longest, time_range_ns(range) - paused_ns);
        *whole &= !paused_ns && !process->kept_from_ticks && !process->attached &&
                  process->end.reason != END_FINISHED;
    }
    return longest;
}

/* Only what takes the program's time: --heap=exit, for one, changes nothing else. */
static bool cost_alike(const struct process *a, const struct process *b)
{
    return a->tracing == b->tracing &&
           process_has_probe(a, "alloc=all") == process_has_probe(b, "alloc=all");
}

static void own_up_to_unlike_runs(struct changes *changes, const struct side *old,
                                  const struct side *new)
{
    bool whole = true;
    uint64_t before = window_ns(old, &whole), after = window_ns(new, &whole);
    if (!whole && !old->selection.tests && !old->compared_with &&
        MAX(before, after) - MIN(before, after) > MIN(before, after) / 100 * WINDOWS_DIFFER_PERCENT)
        caveats_warn(&changes->caveats,
                     "the old recording covers %s and the new one %s, and sums are compared as "
                     "they are; --to cuts both to one length",
                     units_duration(before).text, units_duration(after).text);
    const struct process *a = old->recording->processes.items[0],
                         *b = new->recording->processes.items[0];
    if (!cost_alike(a, b))
        caveats_warn(&changes->caveats,
                     "times differ by the cost of the probes too: %s before, and %s now", a->probes,
                     b->probes);
    if (!text_equal(a->name, b->name))
        caveats_warn(&changes->caveats, "the old recording is of %s, and the new one of %s",
                     a->name, b->name);
}

void changes_find(struct changes *changes, struct side *old, struct side *new)
{
    struct side *const sides[] = {old, new};
    for (size_t i = 0; i < COUNT_OF(aspects); i++)
        add_aspect(changes, &aspects[i], sides);
    own_up_to_unlike_runs(changes, old, new);
}

void changes_free(struct changes *changes)
{
    ARRAY_FREE(changes->all);
    words_free(&changes->compared);
    caveats_free(&changes->caveats);
    intern_free(&changes->names);
}
