#include "model/startup.h"

#include "base/need.h"
#include "model/waits.h"

enum { MAX_CELLS = 2 * 1000 * 1000, FINEST_CELL_NS = 1000 };
enum { MAX_PREEMPTED_NS = 250 * NS_PER_MS }; /* a longer gap has another cause, such as a pause */

/* Time is a row of cells, and a later layer paints over the earlier. */
enum layer {
    LAYER_GROUND,
    LAYER_PREEMPTED, /* between two samples of the main thread, which count only its CPU time */
    LAYER_SAMPLED,
    LAYER_BLOCKED,
    LAYER_OTHERS_SAMPLED, /* these two paint only where the main thread waits for others */
    LAYER_OTHERS_TIMED,
    LAYER_RUNTIME,
    LAYER_TIMED,
};

struct stroke {
    enum layer layer;
    uint64_t start_ns, end_ns;
    uint32_t part;
    bool for_others;
};

struct canvas {
    struct activity *activity;
    struct recording *recording;
    struct startup_parts *parts;
    uint32_t main_thread;
    ARRAY(struct stroke) strokes;
    size_t open_stroke; /* that of the main thread's latest state, plus 1; or 0 */
    bool knows_waits;
    uint64_t last_sample_ns; /* of the main thread */
    struct shown_stack shown;
};

static void add(struct canvas *canvas, struct stroke stroke, struct startup_part part)
{
    stroke.part = (uint32_t)canvas->parts->count;
    if (activity_overlap_ns(canvas->activity, stroke.start_ns, stroke.end_ns))
        need(ARRAY_PUSH(*canvas->parts, part) && ARRAY_PUSH(canvas->strokes, stroke));
}

static bool is_main(const struct canvas *canvas, uint32_t thread)
{
    /* It is sampled before the runtime knows it, under another number. */
    const struct thread *threads = canvas->recording->threads.items;
    return thread && canvas->main_thread &&
           threads[thread - 1].os_id == threads[canvas->main_thread - 1].os_id;
}

/* Nothing waits for the thread that recompiles hot methods. */
static bool is_in_background(const struct canvas *canvas, uint32_t thread)
{
    return !thread || text_starts(canvas->recording->threads.items[thread - 1].name, ".NET Tiered");
}

static struct startup_part part_of_stack(struct canvas *canvas, uint64_t stack, enum phase phase)
{
    stack_show(canvas->recording, activity_stack(canvas->activity, stack), &canvas->shown);
    const struct shown_frame *named = stack_users_frame(&canvas->shown);
    ARRAY_EACH (frame, canvas->shown) {
        if (phase != PHASE_STATIC_CONSTRUCTOR &&
            text_ends(frame_name(canvas->recording, frame), "..cctor")) {
            phase = PHASE_STATIC_CONSTRUCTOR;
            named = frame;
        }
    }
    if (!named || (phase == PHASE_PROGRAM && !named->is_users))
        return (struct startup_part){phase, "(other)", ""};
    const struct method *method = &canvas->recording->methods.items[named->method];
    return (struct startup_part){phase, method->name, method->module};
}

static void add_sample(struct canvas *canvas, const struct sample_record *sample)
{
    uint32_t thread =
        recording_thread(canvas->recording, canvas->activity->process, sample->thread);
    uint64_t ns = activity_ns(canvas->activity, sample->ticks);
    struct stroke stroke = {is_main(canvas, thread) ? LAYER_SAMPLED : LAYER_OTHERS_SAMPLED,
                            ns - MIN(ns, sample->cpu_ns / 2), ns + sample->cpu_ns / 2};
    if (is_in_background(canvas, thread) || stroke.start_ns >= canvas->activity->to_ns)
        return;
    struct startup_part part = part_of_stack(canvas, sample->stack, PHASE_PROGRAM);
    add(canvas, stroke, part);
    if (stroke.layer != LAYER_SAMPLED || !canvas->knows_waits)
        return;
    if (canvas->last_sample_ns && ns - canvas->last_sample_ns <= MAX_PREEMPTED_NS)
        add(canvas, (struct stroke){LAYER_PREEMPTED, canvas->last_sample_ns, ns}, part);
    canvas->last_sample_ns = ns;
}

static void add_state(struct canvas *canvas, const struct thread_state_record *record)
{
    uint64_t ns = activity_ns(canvas->activity, record->ticks);
    if (!is_main(canvas,
                 recording_thread(canvas->recording, canvas->activity->process, record->thread)))
        return;
    if (canvas->open_stroke)
        canvas->strokes.items[canvas->open_stroke - 1].end_ns = ns;
    canvas->open_stroke = 0;
    if (record->state < THREAD_BLOCKED || ns >= canvas->activity->to_ns)
        return;
    struct startup_part part = part_of_stack(canvas, record->stack, PHASE_WAITING);
    enum time_kind kind = time_kind_of(canvas->recording, record->state, &canvas->shown, true);
    size_t before = canvas->strokes.count;
    add(canvas,
        (struct stroke){LAYER_BLOCKED, ns, UINT64_MAX,
                        .for_others = kind == TIME_WAIT || kind == TIME_LOCK},
        part);
    canvas->open_stroke = canvas->strokes.count > before ? canvas->strokes.count : 0;
}

static void add_timed(struct canvas *canvas, uint32_t thread, uint64_t ticks,
                      uint64_t duration_ticks, struct startup_part part)
{
    struct stroke stroke = {is_main(canvas, thread) ? LAYER_TIMED : LAYER_OTHERS_TIMED,
                            activity_ns(canvas->activity, ticks),
                            activity_ns(canvas->activity, ticks + duration_ticks)};
    if (!is_in_background(canvas, thread))
        add(canvas, stroke, part);
}

static void add_compilation(struct canvas *canvas, const struct jit_record *jit)
{
    struct recording *recording = canvas->recording;
    struct startup_part part = {PHASE_JIT, "(stubs)", ""};
    uint32_t place = activity_function(canvas->activity, jit->function);
    if (place) {
        uint32_t method = method_of_function(recording, place);
        const struct function_record *function = &recording->stacks.functions.items[place].record;
        const struct module *module =
            process_module(recording, canvas->activity->process, function->owner);
        part.name = recording->methods.items[method].name;
        part.module = recording->methods.items[method].module;
        part.lacks_ready_to_run = function->kind == FUNCTION_MANAGED && module &&
                                  !(module->flags & (MODULE_PRECOMPILED | MODULE_EMITTED));
    }
    add_timed(canvas, recording_thread(recording, canvas->activity->process, jit->thread),
              jit->ticks, jit->duration_ticks, part);
}

/* The runtime's own start ends when it has loaded the program's first assembly, which follows the
 * core library. */
static void add_events(struct canvas *canvas)
{
    uint64_t loads = 0, started_ns = UINT64_MAX;
    ARRAY_EACH (event, canvas->activity->process->events) {
        if (event->kind == EVENT_GC)
            add_timed(canvas, canvas->main_thread, event->ticks,
                      event->gc.flags & GC_BACKGROUND ? 0 : event->duration_ticks,
                      (struct startup_part){PHASE_PROGRAM, METHOD_GC, ""});
        if (event->kind != EVENT_ASSEMBLY_LOAD)
            continue;
        add_timed(
            canvas, event->thread, event->ticks, event->duration_ticks,
            (struct startup_part){PHASE_LOAD, event->name,
                                  *event->detail ? text_file_name(event->detail) : event->name});
        if (!text_starts(event->name, "System.") && !loads++)
            started_ns = activity_ns(canvas->activity, event->ticks);
    }
    if (loads)
        add(canvas, (struct stroke){LAYER_RUNTIME, 0, started_ns},
            (struct startup_part){PHASE_RUNTIME, "starting the runtime", ""});
}

/* Within a layer, what is nested comes after what it is nested in. */
static int by_layer(const void *left, const void *right)
{
    const struct stroke *a = left, *b = right;
    return a->layer != b->layer         ? COMPARE(a->layer, b->layer)
           : a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                        : COMPARE(a->part, b->part);
}

static void paint(struct canvas *canvas)
{
    uint64_t from_ns = canvas->activity->from_ns,
             whole_ns = activity_overlap_ns(canvas->activity, 0, UINT64_MAX);
    uint64_t cell_ns = MAX(whole_ns / MAX_CELLS + 1, FINEST_CELL_NS),
             count = (whole_ns + cell_ns - 1) / cell_ns;
    struct cell_paint {
        uint32_t part;
        bool for_others;
    } *cells = need_zeroed(count + 1, sizeof *cells);
    ARRAY_SORT(canvas->strokes, by_layer);
    ARRAY_EACH (stroke, canvas->strokes) {
        bool of_others =
            stroke->layer == LAYER_OTHERS_SAMPLED || stroke->layer == LAYER_OTHERS_TIMED;
        uint64_t start_ns = MAX(stroke->start_ns, from_ns) - from_ns,
                 end_ns = MIN(MAX(stroke->end_ns, from_ns) - from_ns, count * cell_ns);
        for (uint64_t i = start_ns / cell_ns; i < end_ns / cell_ns; i++) {
            if (!of_others || cells[i].for_others)
                cells[i] = (struct cell_paint){stroke->part, of_others || stroke->for_others};
        }
    }
    for (uint64_t i = 0; i < count; i++)
        canvas->parts->items[cells[i].part].ns += MIN(cell_ns, whole_ns - i * cell_ns);
    free(cells);
}

/* What a moment is when nothing else is known of it. */
static void add_ground(struct canvas *canvas)
{
    const struct process *process = canvas->activity->process;
    bool watched = canvas->knows_waits, sampled = process_has_probe(process, "cpu");
    struct startup_part part = {watched   ? PHASE_PROGRAM
                                : sampled ? PHASE_WAITING
                                          : PHASE_UNKNOWN,
                                "(other)", ""};
    add(canvas, (struct stroke){LAYER_GROUND, 0, UINT64_MAX, .for_others = !watched}, part);
}

void startup_split(struct activity *activity, struct startup_parts *parts)
{
    struct process *process = activity->process;
    struct canvas canvas = {activity, activity->recording, parts,
                            process_main_thread(activity->recording, process),
                            .knows_waits = process_has_probe(process, "wall")};
    if (!activity->selection->from_ns)
        need(ARRAY_PUSH(*parts,
                        (struct startup_part){PHASE_RUNTIME,
                                              "starting the host (CPU time before the recording)",
                                              "", .ns = process->host_ns}));
    add_ground(&canvas);
    add_events(&canvas);
    for (struct record record; activity_next(activity, &record);) {
        if (record.kind == RECORD_SAMPLE)
            add_sample(&canvas, &record.sample);
        else if (record.kind == RECORD_THREAD_STATE)
            add_state(&canvas, &record.thread_state);
        else if (record.kind == RECORD_JIT)
            add_compilation(&canvas, &record.jit);
    }
    paint(&canvas);
    ARRAY_FREE(canvas.strokes);
    ARRAY_FREE(canvas.shown);
}

uint64_t startup_first_seen_ns(struct activity *activity, const char *pattern)
{
    struct recording *recording = activity->recording;
    struct method_filter filter = {.match = MATCH_ITSELF};
    struct shown_stack shown = {0};
    uint64_t first_ns = UINT64_MAX;
    need(ARRAY_PUSH(filter.patterns, pattern));
    for (struct record record; activity_next(activity, &record);) {
        uint64_t ticks = 0;
        shown.count = 0;
        if (record.kind == RECORD_JIT) {
            ticks = record.jit.ticks + record.jit.duration_ticks;
            need(ARRAY_PUSH(shown,
                            (struct shown_frame){method_of_function(
                                recording, activity_function(activity, record.jit.function))}));
        } else if (record.kind == RECORD_SAMPLE || record.kind == RECORD_THREAD_STATE) {
            bool sampled = record.kind == RECORD_SAMPLE;
            ticks = sampled ? record.sample.ticks : record.thread_state.ticks;
            if (activity_ns(activity, ticks) < first_ns)
                stack_show(recording,
                           activity_stack(activity, sampled ? record.sample.stack
                                                            : record.thread_state.stack),
                           &shown);
        }
        ARRAY_EACH (frame, shown) {
            if (method_filter_matches(&filter, recording, frame->method))
                first_ns = MIN(first_ns, activity_ns(activity, ticks));
        }
    }
    method_filter_free(&filter);
    ARRAY_FREE(shown);
    return first_ns;
}
