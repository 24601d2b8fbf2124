/* A slow start. */
#include "report/inquiry.h"

#include "model/startup.h"
#include "model/time_spent.h"

enum {
    SLOW_NS = 500 * NS_PER_MS,
    SLOW_OVERHEAD_NS = NS_PER_SECOND,
    SLOW_RUNTIME_NS = 2 * NS_PER_SECOND,
    LEAST_PART_PERCENT = 5,
};
#define OPEN_END_NS (10 * NS_PER_SECOND)

static const char *const phase_names[PHASE_COUNT] = {
    "runtime", "assembly loading", "JIT",    "static constructors",
    "waiting", "other work",       "unknown"};

struct start {
    uint64_t ns[PHASE_COUNT], whole_ns, compiled;
    struct groups named[PHASE_COUNT]; /* of the JIT, the modules without ReadyToRun code */
};

static void add_up(struct inquiry *inquiry, struct start *start)
{
    struct startup_parts parts = {0};
    struct activity activity = inquiry_activity(inquiry);
    startup_split(&activity, &parts);
    ARRAY_EACH (part, parts) {
        bool of_jit = part->phase == PHASE_JIT;
        start->ns[part->phase] += part->ns;
        start->whole_ns += part->ns;
        start->compiled += of_jit && part->ns;
        if (of_jit ? part->lacks_ready_to_run : *part->module)
            groups_find(&start->named[part->phase],
                        &(struct group){{of_jit ? part->module : part->name}})
                ->sum_ns += part->ns;
    }
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        groups_sort(&start->named[phase]);
    ARRAY_FREE(parts);
}

/* In whole milliseconds, rounded so that the phases still add up. */
static const char *list_phases(struct inquiry *inquiry, const struct start *start, size_t count)
{
    struct buffer list = {0};
    uint64_t ns = 0, told = 0;
    for (size_t phase = 0; phase < count; phase++) {
        ns += start->ns[phase];
        uint64_t ms = ns / NS_PER_MS - told;
        told += ms;
        if (ms)
            buffer_printf(&list, "%s%s %s", list.size ? ", " : "", phase_names[phase],
                          units_count(ms).text);
        if (ms && phase == PHASE_JIT)
            buffer_printf(&list, " (%s method%s)", units_count(start->compiled).text,
                          units_plural(start->compiled));
    }
    const char *text =
        inquiry_text(inquiry, "%s ms: %s", units_count(told).text, buffer_text(&list));
    buffer_free(&list);
    return text;
}

/* The method's line that took most time. */
static struct shown_frame frame_of(struct inquiry *inquiry, const struct time_spent *spent,
                                   const char *method)
{
    struct shown_frame found = {0};
    uint64_t most = 0;
    ARRAY_EACH (share, spent->by_stack) {
        uint64_t ns = split_total(&share->split, false);
        stack_show(inquiry->recording, ns > most ? share->of : 0, &inquiry->shown);
        ARRAY_EACH (frame, inquiry->shown) {
            if (frame->file && text_equal(frame_name(inquiry->recording, frame), method)) {
                found = *frame;
                most = ns;
            }
        }
    }
    return found;
}

static void say_largest(struct inquiry *inquiry, const struct start *start, size_t count)
{
    static const char *const titles[PHASE_COUNT] = {
        [PHASE_STATIC_CONSTRUCTOR] = "Slowest static constructor",
        [PHASE_WAITING] = "Longest wait",
        [PHASE_PROGRAM] = "Most other work",
    };
    struct time_spent spent = {0};
    struct activity activity = inquiry_activity(inquiry);
    time_spent_add(&spent,
                   process_has_probe(inquiry->process, "wall") ? CLOCK_OF_WALL : CLOCK_OF_CPU,
                   &activity);
    uint64_t most = 0, whole_ns = 0;
    for (size_t phase = 0; phase < count; phase++)
        whole_ns += start->ns[phase];
    for (size_t phase = PHASE_LOAD; phase < MIN(count, PHASE_UNKNOWN); phase++) {
        const struct group *first = start->named[phase].all.items;
        if (!first || first->sum_ns < whole_ns / 100 * LEAST_PART_PERCENT)
            continue;
        const char *name = first->texts[0];
        struct units_text time = units_duration(first->sum_ns);
        if (phase == PHASE_LOAD) {
            finding_say(inquiry, "Slowest assembly to load: %s, %s.", name, time.text);
        } else if (phase == PHASE_JIT) {
            finding_say(inquiry, "%s lacks ReadyToRun code: %s of JIT.", name, time.text);
        } else {
            struct shown_frame frame = frame_of(inquiry, &spent, name);
            finding_say(inquiry, "%s: %s, %s.", titles[phase],
                        inquiry_place(inquiry, name, frame.file, frame.line), time.text);
            if (first->sum_ns > most)
                finding_locate(inquiry, name, frame.file, frame.line);
            most = MAX(most, first->sum_ns);
        }
    }
    time_spent_free(&spent);
}

/* How the start is known to have ended, or NULL. It narrows the time to that. */
static const char *find_end(struct inquiry *inquiry, const struct options *options)
{
    const struct process *process = inquiry->process;
    ARRAY_EACH (event, process->events) {
        if (event->kind != EVENT_MARK || !text_matches("ready", event->name))
            continue;
        struct timeline timeline = recording_timeline(inquiry->recording, process);
        uint64_t ns = timeline_ns(&timeline, event->ticks);
        if (ns > inquiry->to_ns)
            break;
        inquiry_narrow(inquiry, 0, ns);
        return "Ready after";
    }
    if (inquiry->selection.to_ns != UINT64_MAX && (options->startup || options->until.count))
        return "Up to the chosen time, the start took";
    if (options->until.count && process->end.reason == END_FINISHED &&
        (!options->duration_ns || inquiry_ns(inquiry) < options->duration_ns))
        return "Ready after";
    if (options->startup && process->end.reason == END_EXITED)
        return "From its start to its exit, the program took";
    inquiry_narrow(inquiry, 0, inquiry->from_ns + OPEN_END_NS);
    return NULL;
}

/* Without the background thread, which has no callers. */
static uint64_t jit_cpu_ns(struct inquiry *inquiry)
{
    struct time_spent spent = {0};
    struct activity activity = inquiry_activity(inquiry);
    struct caveats unused = {0};
    uint64_t sum_ns = 0;
    activity.caveats = &unused;
    time_spent_add(&spent, CLOCK_OF_CPU, &activity);
    ARRAY_EACH (share, spent.by_stack) {
        stack_show(inquiry->recording, share->of, &inquiry->shown);
        if (inquiry->shown.count > 1 &&
            text_equal(frame_name(inquiry->recording, inquiry->shown.items), METHOD_JIT))
            sum_ns += share->split.ns[TIME_RUNNING];
    }
    caveats_free(&unused);
    time_spent_free(&spent);
    return sum_ns;
}

/* On a busy machine the runtime's own start and the JIT take long for any program. So where nobody
 * has said what the start is, the JIT is judged by its CPU time. */
static bool is_slow(struct inquiry *inquiry, const struct start *start,
                    const struct options *options, bool has_end)
{
    if (has_end)
        return start->whole_ns - start->ns[PHASE_RUNTIME] >= SLOW_NS ||
               start->ns[PHASE_RUNTIME] >= SLOW_RUNTIME_NS;
    uint64_t jit_ns =
        options->tracing || options->dispose ? 0 : MIN(start->ns[PHASE_JIT], jit_cpu_ns(inquiry));
    return start->ns[PHASE_LOAD] + start->ns[PHASE_STATIC_CONSTRUCTOR] + jit_ns >=
           (options->startup ? SLOW_NS : SLOW_OVERHEAD_NS);
}

static void judge(struct inquiry *inquiry, const struct options *options)
{
    struct start start = {0};
    uint64_t recorded_ns = inquiry_ns(inquiry), overhead_ns = 0;
    const char *end = find_end(inquiry, options);
    add_up(inquiry, &start);
    /* Where the end is not known, waiting and other work may be the program's whole life. */
    size_t count = end ? PHASE_COUNT : PHASE_WAITING;
    for (size_t phase = 0; phase < count; phase++)
        overhead_ns += start.ns[phase];
    if (is_slow(inquiry, &start, options, end)) {
        finding_begin(inquiry, "startup", share_of(overhead_ns, recorded_ns), "%s %s.",
                      end ? end : "Starting up took at least", list_phases(inquiry, &start, count));
        say_largest(inquiry, &start, count);
        if (!end)
            finding_say(inquiry, "Record with --until METHOD to count waits and other work too.");
        else if (!options->wall_hz)
            finding_say(inquiry, "Record with --startup to see where it waits.");
        if (options->tracing || options->dispose)
            finding_say(inquiry, "The probes rewrite code, which adds to the time of the JIT.");
        if (!ARRAY_LAST(inquiry->report->all).evidence.count)
            finding_say(inquiry, "No one method or assembly stands out.");
        finding_command(inquiry, "startup", "", NULL);
    }
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        groups_free(&start.named[phase]);
}

void look_at_startup(struct inquiry *inquiry)
{
    const struct process *process = inquiry->process;
    struct options options;
    bool timed = options_from_text(process->options, &options, &(struct error){0}) && options.jit;
    if (inquiry->selection.from_ns)
        inquiry_miss(inquiry, "leave out --from");
    else if (!timed || process->attached || process->kept_from_ticks || options.paused)
        inquiry_miss(inquiry, "record with `run --until METHOD`");
    else
        judge(inquiry, &options);
    options_free(&options);
}
