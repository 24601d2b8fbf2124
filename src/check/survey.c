#include "check/survey.h"

#include "base/need.h"
#include "model/disposables.h"
#include "model/events.h"
#include "model/heap/totals.h"
#include "model/stack_profile.h"
#include "model/test_choice.h"
#include "views/ask.h"
#include "views/heap/views.h"

enum { SMALLEST_OBJECT_BYTES = 24 };

struct kept_survey {
    enum source source;
    struct selection selection;
    bool answered;
    struct error err;
    struct survey survey;
};

static struct entry *entry_of(struct survey *survey, const char *subject, uint32_t stack)
{
    uint32_t number = intern_number(&survey->texts, subject ? subject : "");
    uint64_t place = map_get(&survey->places, map_pair(number, stack));
    if (!place)
        need(ARRAY_PUSH(survey->entries, (struct entry){survey->texts.all.items[number], stack}) &&
             map_put(&survey->places, map_pair(number, stack), place = survey->entries.count));
    return &survey->entries.items[place - 1];
}

struct hearing {
    struct survey *survey;
    enum weight_kind kind;
    struct recording *recording;
    double steps, samples;
    struct map methods; /* by stack: the one that it counts for, plus 1 */
    struct map latest;  /* by thread: the same, of its latest sample */
    struct shown_stack shown;
};

/* Whether the thread's previous sample counted for another method. */
static bool starts_stay(struct hearing *hearing, const struct weight *weight)
{
    uint64_t method = map_get(&hearing->methods, weight->stack + 1);
    if (!method) {
        stack_show(hearing->recording, weight->stack, &hearing->shown);
        const struct shown_frame *frame = stack_users_frame(&hearing->shown);
        need(map_put(&hearing->methods, weight->stack + 1, method = frame ? frame->method + 2 : 1));
    }
    bool starts = map_get(&hearing->latest, weight->thread + 1) != method;
    need(map_put(&hearing->latest, weight->thread + 1, method));
    return starts;
}

/* A sampled object stands for `count`, so it had one chance in that many of being seen. */
static void hear(void *context, const struct weight *weight)
{
    struct hearing *hearing = context;
    struct entry *entry = entry_of(hearing->survey, weight->type, weight->stack);
    struct amount *of = entry->of;
    double value = (double)weight->value;
    of[FACET_COUNT].value += weight->count;
    of[FACET_SIZE].value += value;
    if (!weight->estimated || hearing->kind == WEIGHT_WALL)
        return;
    double samples = (double)MAX(weight->summed, 1); /* those of a sum are taken to be alike */
    double missed = hearing->kind == WEIGHT_ALLOC ? 1 - 1 / MAX(weight->count / samples, 1) : 1;
    of[FACET_COUNT].variance += weight->count * weight->count / samples * missed;
    of[FACET_SIZE].variance += value * value / samples * missed;
    if (hearing->kind == WEIGHT_CPU && (weight->summed || starts_stay(hearing, weight)))
        entry->stays += value * value / samples;
    hearing->steps += value * missed;
    hearing->samples += samples;
}

/* What a sample of that process stands for, at least. */
static double least_step(struct survey *survey, enum weight_kind kind,
                         const struct process *process)
{
    struct options options;
    struct error ignored;
    options_from_text(process->options, &options, &ignored);
    double step = 0;
    if (kind == WEIGHT_CPU || kind == WEIGHT_WALL)
        step =
            (double)NS_PER_SECOND / MAX(kind == WEIGHT_CPU ? options.cpu_hz : options.wall_hz, 1);
    if (kind == WEIGHT_ALLOC && !process_has_probe(process, "alloc=all")) {
        step = options.alloc_bytes ? (double)options.alloc_bytes : RUNTIME_SAMPLE_BYTES;
        survey->biased |=
            !options_see_every_object(&options) && process_runtime_major(process) < 10;
    }
    options_free(&options);
    return step;
}

static bool needs_probe(struct query *query, const char *probe, struct error *err)
{
    EACH_SELECTED (process, &query->selection, query->recording)
        caveats_of_probe(&query->caveats, process, probe);
    return query_needs_probe(query, probe, err);
}

static bool is_platforms(struct hearing *hearing, uint32_t stack)
{
    stack_show(hearing->recording, stack, &hearing->shown);
    ARRAY_EACH (frame, hearing->shown) {
        if (frame->is_users &&
            !test_platform_has(hearing->recording->methods.items[frame->method].module))
            return false;
    }
    return true;
}

static bool survey_weights(struct survey *survey, struct query *query, enum weight_kind kind,
                           struct error *err)
{
    struct hearing hearing = {survey, kind, query->recording};
    double step = 0;
    if (!needs_probe(query, weight_names[kind], err))
        return false;
    caveats_of_recording(&query->caveats, query->recording, &query->selection,
                         stack_profile_rests_on(kind));
    EACH_ACTIVITY (activity, query) {
        step = MAX(step, least_step(survey, kind, activity.process));
        weights_read(kind, &activity, (struct weight_listener){hear, &hearing});
    }
    ARRAY_EACH (entry, survey->entries)
        entry->is_platforms =
            query->recording->tests.steps.count && is_platforms(&hearing, entry->stack);
    map_free(&hearing.methods);
    map_free(&hearing.latest);
    ARRAY_FREE(hearing.shown);
    step = MAX(step, hearing.steps / MAX(hearing.samples, 1));
    survey->unseen[FACET_SIZE].step = step;
    survey->unseen[FACET_COUNT].step = kind == WEIGHT_ALLOC ? step / SMALLEST_OBJECT_BYTES : 0;
    return true;
}

static bool survey_calls(struct survey *survey, struct query *query, struct error *err)
{
    struct answer answer;
    bool answered =
        ask(&answer, &(struct question){query->recording, &calls_view, &query->selection}, err);
    for (size_t row = 0; answered && row < answer.rows; row++) {
        struct entry *entry = entry_of(survey, answer_cell(&answer, row, "method").text, 0);
        struct amount *of = entry->of;
        const char *module = answer_cell(&answer, row, "module").text;
        entry->is_platforms =
            query->recording->tests.steps.count && module && test_platform_has(module);
        of[FACET_COUNT].value += (double)answer_cell(&answer, row, "calls").number;
        of[FACET_SIZE].value += (double)answer_cell(&answer, row, "self_ns").number;
        survey->untimed |= !answer_cell(&answer, row, "self_ns").known;
    }
    query->caveats = answer.caveats;
    answer.caveats = (struct caveats){0};
    answer_free(&answer);
    return answered;
}

/* Every loaded type that can have instances gets an entry. What the program has let go of is not
 * its type's, finalizer or none; but it is in the sum of all, which a blocked finalizer must raise.
 */
static void add_heap(struct survey *survey, const struct heap *heap)
{
    uint8_t *fates = heap_fates(heap);
    uint32_t *dying = need_zeroed(heap->types.count, sizeof *dying);
    struct amount queue[FACETS] = {0};
    struct amount(*sums)[FACETS] = need_zeroed(heap->types.count, sizeof *sums);
    for (uint32_t object = 1; object < heap->graph.count; object++) {
        if (!fates[object])
            continue;
        struct amount *of = fates[object] == HEAP_HELD ? sums[heap->type_of[object]] : queue;
        of[FACET_COUNT].value++;
        of[FACET_SIZE].value += (double)heap_size_of(heap, object);
        dying[heap->type_of[object]] += fates[object] == HEAP_DYING;
    }
    for (size_t facet = 0; facet < FACETS; facet++)
        amount_add(&entry_of(survey, SUBJECT_DYING, 0)->of[facet], queue[facet]);
    for (size_t place = 1; place < heap->types.count; place++) {
        const struct heap_type *type = &heap->types.items[place];
        if (type->record.flags & (HEAP_TYPE_INTERFACE | HEAP_TYPE_OPEN))
            continue;
        struct entry *entry = entry_of(survey, type->record.name, 0);
        entry->is_users = type->is_users;
        entry->dying += dying[place];
        for (size_t facet = 0; facet < FACETS; facet++)
            amount_add(&entry->of[facet], sums[place][facet]);
    }
    free(sums);
    free(dying);
    free(fates);
}

static void own_up_to_other_heaps(struct query *query, const struct snapshot_list *list)
{
    EACH_SELECTED (process, &query->selection, query->recording) {
        bool found = false;
        ARRAY_EACH (snapshot, *list)
            found |= (*snapshot)->process == process;
        if (!found)
            caveats_lack(&query->caveats,
                         "process %" PRIu64 " (%s) has no such snapshot; pick one with --process",
                         process->pid, process->name);
    }
}

static bool survey_heap(struct survey *survey, struct query *query, const char *word,
                        struct error *err)
{
    struct snapshot_list list = {0};
    bool loaded = choose_named(query, query->recording, word, &list, err);
    query->caveats.partial = query->caveats.warnings.count; /* the one that was meant has failed */
    caveats_of_recording(&query->caveats, query->recording, &query->selection,
                         RESTS_ON(NOTICE_HEAP));
    if (!word || !text_to_number(word, &(uint64_t){0}))
        own_up_to_other_heaps(query, &list);
    for (size_t i = 0; loaded && i < list.count; i++) {
        struct heap heap;
        loaded =
            heap_load(&heap, query->recording, list.items[i], HEAP_SHAPE, &query->caveats, err);
        if (loaded)
            add_heap(survey, &heap);
        heap_free(&heap);
    }
    ARRAY_FREE(list);
    return loaded;
}

/* What still waited for its Dispose when the process exited never got it. */
static bool survey_undisposed(struct survey *survey, struct query *query, struct error *err)
{
    if (!needs_probe(query, "dispose", err))
        return false;
    if (query->selection.thread)
        return error_usage(err, "Leave out --thread.",
                           "disposable objects belong to no one thread");
    caveats_of_recording(&query->caveats, query->recording, &query->selection,
                         RESTS_ON(NOTICE_DISPOSE));
    EACH_ACTIVITY (activity, query) {
        struct disposables disposables = {0};
        struct shown_stack shown = {0};
        bool settled =
            activity.process->end.reason == END_EXITED && selects_all_time(&query->selection);
        disposables_add(&disposables, &activity);
        ARRAY_EACH (total, disposables.totals) {
            struct disposable_counts counts = disposable_counts_of(total);
            struct entry *entry = entry_of(survey, total->type, total->stack);
            struct amount *amount = &entry->of[FACET_COUNT];
            stack_show(query->recording, total->stack, &shown);
            entry->is_users = shown.count && shown.items->is_users;
            amount->value += (double)(counts.undisposed + (settled ? counts.alive : 0));
            amount->more += settled ? 0 : (double)counts.alive;
        }
        disposables_free(&disposables);
        ARRAY_FREE(shown);
    }
    return true;
}

static void survey_pauses(struct survey *survey, struct query *query)
{
    struct event_list events = selection_events(&query->selection, query->recording);
    struct buffer name = {0};
    struct event_text text = {0};
    caveats_of_recording(&query->caveats, query->recording, &query->selection,
                         RESTS_ON(NOTICE_EVENTS));
    ARRAY_EACH (timed, events) {
        if (timed->event->kind != EVENT_GC || gc_is_for_snapshot(query->recording, timed->event))
            continue;
        event_describe(query->recording, timed->event, &text);
        buffer_clear(&name);
        buffer_printf(&name, "the GC of %s at %.6f s (%s)", buffer_text(&text.name),
                      (double)timed->time_ns / NS_PER_SECOND, buffer_text(&text.detail));
        struct entry entry = {intern_keep(&survey->texts, buffer_text(&name)),
                              .of = {{1}, {(double)timed->duration_ns}}};
        need(ARRAY_PUSH(survey->entries, entry));
    }
    event_text_free(&text);
    buffer_free(&name);
    ARRAY_FREE(events);
}

/* Other spans of a fleet have other numbers of throws and waits, by chance alone. */
static void scale(struct survey *survey, struct query *query, enum weight_kind kind,
                  const struct side *other)
{
    uint64_t own_ns = selection_watched_ns(&query->selection, query->recording, weight_names[kind]),
             other_ns =
                 selection_watched_ns(&other->selection, other->recording, weight_names[kind]);
    if (!own_ns || !other_ns || own_ns == other_ns)
        return;
    double factor = (double)other_ns / (double)own_ns;
    ARRAY_EACH (entry, survey->entries) {
        double count = MAX(entry->of[FACET_COUNT].value, 1);
        for (struct amount *amount = entry->of; amount < entry->of + FACETS; amount++) {
            if (kind == WEIGHT_EXCEPTIONS || kind == WEIGHT_LOCKS)
                amount->variance = amount->value * amount->value / count * (1 + 1 / factor);
            amount->value *= factor;
            amount->variance *= factor * factor;
        }
        entry->stays *= factor * factor;
    }
    for (size_t facet = 0; facet < FACETS; facet++)
        survey->unseen[facet].step *= factor;
    caveats_warn(&query->caveats,
                 "its processes were watched for %s in all, and the newer one's for %s; so its "
                 "sums are multiplied by %.3g",
                 units_duration(own_ns).text, units_duration(other_ns).text, factor);
}

void side_scale(struct side *old, const struct side *new)
{
    old->compared_with = old->recording->merged || new->recording->merged ? new : NULL;
}

static bool survey_source(struct survey *survey, struct query *query, const struct side *side,
                          enum source source, struct error *err)
{
    static const enum weight_kind kinds[SOURCES] = {[SOURCE_CPU] = WEIGHT_CPU,
                                                    [SOURCE_WALL] = WEIGHT_WALL,
                                                    [SOURCE_LOCKS] = WEIGHT_LOCKS,
                                                    [SOURCE_ALLOC] = WEIGHT_ALLOC,
                                                    [SOURCE_EXCEPTIONS] = WEIGHT_EXCEPTIONS};
    static const char *const details[SOURCES] = {[SOURCE_CALLS] = "calls",
                                                 [SOURCE_HEAP] = "heap snapshots",
                                                 [SOURCE_UNDISPOSED] = "disposable objects",
                                                 [SOURCE_PAUSES] = "GCs"};
    if (details[source] && !recording_needs_detail(query->recording, details[source], err))
        return false;
    switch (source) {
    case SOURCE_CALLS:
        return survey_calls(survey, query, err);
    case SOURCE_HEAP:
        return survey_heap(survey, query, side->snapshot, err);
    case SOURCE_UNDISPOSED:
        return survey_undisposed(survey, query, err);
    case SOURCE_PAUSES:
        survey_pauses(survey, query);
        return true;
    default:
        if (!survey_weights(survey, query, kinds[source], err))
            return false;
        if (side->compared_with)
            scale(survey, query, kinds[source], side->compared_with);
        return true;
    }
}

/* A side's selections differ in their tests alone. */
const struct survey *side_survey(struct side *side, enum source source,
                                 const struct selection *selection, struct error *err)
{
    struct kept_survey *kept = NULL;
    ARRAY_EACH (item, side->kept) {
        if ((*item)->source == source && (*item)->selection.tests == selection->tests &&
            (*item)->selection.with_shared == selection->with_shared)
            kept = *item;
    }
    if (!kept) {
        kept = need_zeroed(1, sizeof *kept);
        *kept = (struct kept_survey){source, *selection};
        need(ARRAY_PUSH(side->kept, kept));
        struct arguments none = {0};
        struct query query = {side->recording, &none, *selection};
        kept->answered = survey_source(&kept->survey, &query, side, source, &kept->err);
        kept->survey.caveats = query.caveats;
    }
    if (!kept->answered)
        *err = kept->err;
    return kept->answered ? &kept->survey : NULL;
}

void side_free(struct side *side)
{
    ARRAY_EACH (kept, side->kept) {
        struct survey *survey = &(*kept)->survey;
        ARRAY_FREE(survey->entries);
        caveats_free(&survey->caveats);
        intern_free(&survey->texts);
        map_free(&survey->places);
        free(*kept);
    }
    ARRAY_FREE(side->kept);
}
