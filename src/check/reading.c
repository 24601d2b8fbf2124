#include "check/reading.h"

#include "base/need.h"
#include "check/stretch.h"
#include "model/heap/heap.h"
#include "model/heap/names.h"
#include "model/test_choice.h"

#include <math.h>

bool rule_names(const struct rule *rule, const char *subject)
{
    if (!rule->name)
        return true;
    if (rule->measure->source != SOURCE_CALLS)
        return !text_equal(subject, SUBJECT_DYING) && heap_name_matches(rule->name, subject);
    /* A call of an async method counts once, unless its resumptions are asked for. */
    bool is_step = text_ends(subject, "resumed)") || text_ends(subject, "started)");
    return (!is_step || strchr(rule->name, '(')) &&
           method_name_matches(rule->name, subject, MATCH_ITSELF);
}

static struct amount add_up(const struct survey *survey, const struct rule *rule)
{
    enum facet facet = rule->measure->facet;
    struct amount sum = survey->unseen[facet];
    ARRAY_EACH (entry, survey->entries) {
        if (rule->measure->of_largest)
            sum.value = MAX(sum.value, entry->of[facet].value);
        else if (rule_names(rule, entry->subject))
            amount_add(&sum, entry->of[facet]);
    }
    return sum;
}

static void suggest(const struct nearest *nearest, const char *name, const char *otherwise,
                    struct error *err)
{
    const char *likely = nearest_likely(nearest, name);
    if (likely)
        error_hint(err, "Did you mean %s?", likely);
    else
        error_hint(err, "%s", otherwise);
}

/* An explicit implementation has its interface's name in its own, where the others do not. */
static bool names_interface(const char *pattern, const struct listed_method *listed)
{
    return listed->name && !strchr("<.", *listed->name) && strchr(listed->name, '.') &&
           method_name_matches(pattern, listed->name, MATCH_ITSELF);
}

/* A method that was traced and never called is a true 0. */
static void look_up_method(struct reading *reading, const struct rule *rule, struct error *err)
{
    struct recording *recording = reading->side->recording;
    struct nearest nearest = {0};
    struct error doubt = {0};
    bool traced = false, uncounted = false;
    bool is_exact = strchr(rule->name + 1, '.') && !strchr(rule->name, '*');
    ARRAY_EACH (listed, recording->listed) {
        if (!selects_process(&reading->selection, listed->module->process) ||
            listed->verdict == VERDICT_PLUMBING)
            continue;
        uint32_t place = method_of_listed(recording, listed);
        const char *name = recording->methods.items[place].name;
        if (!rule_names(rule, name)) {
            nearest_offer(&nearest, rule->name, method_name_tail(rule->name, name), name);
        } else if (is_exact && names_interface(rule->name, listed)) {
            uncounted = true;
            error_set(&doubt, "Name the methods that implement it, as in *.Method.",
                      "'%s' is an interface's, whose calls count for each implementation",
                      rule->name);
        } else if (!listed->verdict) {
            traced = true;
        } else if (listed->verdict != VERDICT_NO_IL || !*doubt.message) {
            error_set(&doubt, "`clrsight methods FILE --untraced` lists such methods.",
                      "%s was not traced: %s", name, verdict_reason(listed->verdict));
            uncounted |= listed->verdict != VERDICT_NO_IL || is_exact;
        }
    }
    if (uncounted || (!traced && *doubt.message)) {
        reading->amount.more = INFINITY;
        reading->doubt = doubt;
    }
    reading->unnamed = !traced && !*doubt.message;
    error_set(err, NULL, "no method of the traced modules matches '%s'", rule->name);
    suggest(&nearest, rule->name,
            "Was its module loaded? To trace the framework's, add --also MODULE.", err);
}

static void offer_type(struct nearest *nearest, const char *wanted, const char *type)
{
    nearest_offer(nearest, wanted, method_name_tail(wanted, type), type);
}

static bool derives_from_named(const struct heap *heap, size_t type, const struct rule *rule)
{
    for (size_t depth = 0; depth < 100 && (type = heap->types.items[type].record.base); depth++) {
        if (rule_names(rule, heap->types.items[type].record.name))
            return true;
    }
    return false;
}

/* A base class has no instances of its own, and a rule about it must not pass for that reason. */
static void doubt_if_derived(struct reading *reading, const struct heap *heap,
                             const struct rule *rule)
{
    struct intern present = {0};
    ARRAY_EACH (entry, reading->survey->entries) {
        if (entry->of[FACET_COUNT].value + entry->of[FACET_COUNT].more > 0)
            intern_number(&present, entry->subject);
    }
    size_t count = present.all.count;
    for (size_t type = 1; type < heap->types.count && !isinf(reading->amount.more); type++) {
        const char *name = heap->types.items[type].record.name;
        if (intern_number(&present, name) >= count || !derives_from_named(heap, type, rule))
            continue;
        reading->amount.more = INFINITY;
        error_set(&reading->doubt,
                  "A name stands for that very type: name the derived ones, with * if need be.",
                  "there are none of '%s' itself, but there are of %s, which derives from it",
                  rule->name, name);
    }
    intern_free(&present);
}

/* Snapshots list every loaded type, with its base. Returns whether one is named. */
static bool look_in_snapshots(struct reading *reading, const struct rule *rule,
                              struct nearest *nearest)
{
    struct recording *recording = reading->side->recording;
    struct map seen = {0}; /* processes */
    bool found = false;
    for (size_t i = recording->snapshots.all.count; i--;) {
        const struct snapshot *snapshot = &recording->snapshots.all.items[i];
        if (!snapshot_is_there(snapshot) || map_get(&seen, snapshot->process->key) ||
            !selects_process(&reading->selection, snapshot->process))
            continue;
        need(map_put(&seen, snapshot->process->key, 1));
        struct caveats ignored = {0};
        struct heap heap = {recording, snapshot, &ignored};
        heap_load_records(&heap);
        for (size_t type = 1; type < heap.types.count; type++) {
            const struct heap_type_record *record = &heap.types.items[type].record;
            if (record->flags & (HEAP_TYPE_INTERFACE | HEAP_TYPE_OPEN))
                continue;
            found |= rule_names(rule, record->name);
            offer_type(nearest, rule->name, record->name);
        }
        doubt_if_derived(reading, &heap, rule);
        heap_free(&heap);
        caveats_free(&ignored);
    }
    map_free(&seen);
    return found;
}

/* A type that was loaded, and of which there is none, is a true 0. But whether it is disposable,
 * and tracked, is known only once one has been created. */
static void look_up_type(struct reading *reading, const struct rule *rule, struct error *err)
{
    enum source source = rule->measure->source;
    struct selection all_tests = reading->selection;
    all_tests.tests = NULL;
    const struct survey *whole =
        source == SOURCE_HEAP ? NULL : side_survey(reading->side, source, &all_tests, err);
    whole = whole ? whole : reading->survey;
    struct nearest nearest = {0};
    bool found = false;
    for (size_t i = 0; i < whole->entries.count && !found; i++) {
        found = rule_names(rule, whole->entries.items[i].subject);
        offer_type(&nearest, rule->name, whole->entries.items[i].subject);
    }
    struct nearest ignored = {0};
    bool tracked = source == SOURCE_UNDISPOSED;
    found |= look_in_snapshots(reading, rule, tracked ? &ignored : &nearest) &&
             source != SOURCE_HEAP && !tracked;
    reading->unnamed = !found;
    const char *remedy = strchr(rule->name, '<')
                             ? "For a generic type with any arguments, leave them out."
                             : "Is it a class or a struct, and did the program come to use it?";
    if (source == SOURCE_UNDISPOSED) {
        error_set(err, NULL, "no disposable object of a type '%s' was created", rule->name);
        remedy = "`clrsight dispose FILE` lists the types that were.";
    } else if (source == SOURCE_HEAP || reading->side->recording->snapshots.taken) {
        error_set(err, NULL, "no type that was loaded matches '%s'", rule->name);
    } else {
        error_set(err, NULL, "the recording knows no type '%s'", rule->name);
        remedy = reading->side->recording->merged
                     ? "A pulled recording knows only the types that it has sums of."
                     : "Record with --heap=exit too, which lists the types that were loaded.";
    }
    suggest(&nearest, rule->name, remedy, err);
}

/* What tests share may be the chosen ones', or not. */
static void add_shared(struct reading *reading, const struct rule *rule, struct error *err)
{
    struct selection selection = reading->selection;
    selection.with_shared = true;
    const struct survey *survey =
        side_survey(reading->side, rule->measure->source, &selection, err);
    if (!survey)
        return;
    struct amount most = add_up(survey, rule);
    reading->caveats = &survey->caveats;
    if (most.value + most.more <= reading->amount.value + reading->amount.more)
        return;
    reading->amount.more = most.value + most.more - reading->amount.value;
    reading->amount.variance = most.variance;
    error_set(&reading->doubt, "To tell them apart, " TEST_SHARED_REMEDY ".",
              "some of it is outside the test method, and may as well be another test's");
}

bool reading_take(struct reading *reading, struct side *side, const struct rule *rule,
                  struct error *err)
{
    enum source source = rule->measure->source;
    *reading = (struct reading){side, side->selection};
    if (rule->test &&
        !(reading->selection.tests = test_choice_for(side->recording, rule->test, err)))
        return false;
    if (!selection_check(&reading->selection, side->recording, err))
        return false;
    const struct survey *survey = side_survey(side, source, &reading->selection, err);
    if (!survey || !stretch_check(side->recording, &reading->selection, source, survey,
                                  &reading->of_stretch, err))
        return false;
    reading->survey = survey;
    reading->amount = add_up(reading->survey, rule);
    ARRAY_EACH (entry, reading->survey->entries)
        reading->dying +=
            entry->dying > 0 && rule->name && rule_names(rule, entry->subject) ? entry->dying : 0;
    reading->caveats = &reading->survey->caveats;
    if (reading->amount.more > 0)
        error_set(&reading->doubt, "Record until the program exits, and leave out --from and --to.",
                  "some objects were still waiting to be disposed");
    if (reading->caveats->lacks_shared)
        add_shared(reading, rule, err);
    if (rule->name && source == SOURCE_CALLS)
        look_up_method(reading, rule, err);
    else if (rule->name && reading->amount.value == 0)
        look_up_type(reading, rule, err);
    if (rule->name && reading->survey->biased) {
        reading->amount.variance = INFINITY;
        error_set(&reading->doubt, "Record with --alloc=all, or --alloc=64kB.",
                  "before .NET 10 the runtime's samples can give one type another's share");
    }
    /* Loss only lowers a sum. But a lost Dispose or end of a test raises it, and a lost snapshot
     * can do either. */
    if (reading->caveats->partial) {
        reading->amount.more = INFINITY;
        if (source == SOURCE_HEAP || source == SOURCE_UNDISPOSED || reading->selection.tests)
            reading->amount.variance = INFINITY;
    }
    return true;
}
