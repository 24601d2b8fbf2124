/* The method of the user's that a busy process spends its time in. */
#include "report/series.h"

#include "model/time_spent.h"

enum {
    LEAST_NS = 500 * NS_PER_MS,
    LEAST_OWN_PERCENT = 25,
    LEAST_TOTAL_PERCENT = 50,
    LONGEST_PATH = 6,
    LEAST_CALLS = 1000,
    HURRIED_CALL_BYTES = 32 * MB,
};

static const struct threshold busy = {200 * NS_PER_MS, LEAST_NS, 5 * NS_PER_SECOND};

struct heat {
    uint32_t method;
    uint64_t own_ns;            /* with the framework's and native code that it calls */
    uint64_t total_ns, root_ns; /* the second, as the outermost frame of the user's */
    uint32_t last_stack, heaviest_stack;
    uint64_t heaviest_ns;
};

struct heats {
    ARRAY(struct heat) all; /* by method */
    struct time_spent spent;
    uint64_t whole_ns;
};

/* Other findings are about these. */
static bool is_overhead(const struct inquiry *inquiry)
{
    static const char *const labels[] = {METHOD_GC, METHOD_JIT, "(profiler)", NULL};
    ARRAY_EACH (frame, inquiry->shown) {
        if (frame->is_users)
            break;
        const char *name = frame_name(inquiry->recording, frame);
        if (*name == '(' && text_matches_any(labels, name))
            return true;
    }
    return false;
}

static void add_stack(struct inquiry *inquiry, struct heats *heats, uint32_t stack, uint64_t ns)
{
    stack_show(inquiry->recording, stack, &inquiry->shown);
    heats->whole_ns += ns;
    if (is_overhead(inquiry))
        return;
    need(ARRAY_EXTEND(heats->all, inquiry->recording->methods.count + 1));
    struct heat *outermost = NULL;
    ARRAY_EACH (frame, inquiry->shown) {
        struct heat *heat = &heats->all.items[frame->method];
        if (!frame->is_users)
            continue;
        heat->method = frame->method;
        heat->own_ns += outermost ? 0 : ns;
        heat->total_ns += heat->last_stack != stack ? ns : 0;
        heat->last_stack = stack;
        if (ns > heat->heaviest_ns) {
            heat->heaviest_ns = ns;
            heat->heaviest_stack = stack;
        }
        outermost = heat;
    }
    if (outermost)
        outermost->root_ns += ns;
}

/* The user's callers in its heaviest stack, outermost first. */
static void say_path(struct inquiry *inquiry, const struct heat *heat)
{
    uint32_t path[LONGEST_PATH + 1];
    size_t count = 0;
    stack_show(inquiry->recording, heat->heaviest_stack, &inquiry->shown);
    ARRAY_EACH (frame, inquiry->shown) {
        if (count ? frame->is_users && frame->method != path[count - 1] && count < COUNT_OF(path)
                  : frame->method == heat->method)
            path[count++] = frame->method;
    }
    struct buffer text = {0};
    for (size_t i = count; i--;)
        buffer_printf(&text, "%s%s",
                      i == LONGEST_PATH ? "..." : inquiry->recording->methods.items[path[i]].name,
                      i ? " > " : "");
    if (count > 1)
        finding_say(inquiry, "Path: %s.", buffer_text(&text));
    buffer_free(&text);
}

/* Its hottest line, and what it calls most. */
static void say_inside(struct inquiry *inquiry, const struct heats *heats, const struct heat *heat)
{
    struct groups lines = {0}, callees = {0};
    ARRAY_EACH (share, heats->spent.by_stack) {
        uint64_t ns = share->split.ns[TIME_RUNNING];
        stack_show(inquiry->recording, share->of, &inquiry->shown);
        const struct shown_frame *frame = inquiry->shown.items, *first = frame;
        size_t left = is_overhead(inquiry) ? 0 : inquiry->shown.count;
        for (; left && frame->method != heat->method; left--)
            frame++;
        if (left && frame->file)
            groups_find(&lines, &(struct group){{frame->file}, frame->line})->sum_ns += ns;
        if (left && frame > first)
            groups_find(&callees, &(struct group){{frame_name(inquiry->recording, frame - 1)}})
                ->sum_ns += ns;
    }
    groups_sort(&lines);
    groups_sort(&callees);
    const struct group *line = lines.all.items, *callee = callees.all.items;
    finding_locate(inquiry, inquiry->recording->methods.items[heat->method].name,
                   line ? line->texts[0] : NULL, line ? line->line : 0);
    if (line)
        finding_say(inquiry, "Its hottest line is %s:%" PRIu64 ", with %s.",
                    text_file_name(line->texts[0]), line->line, units_duration(line->sum_ns).text);
    if (callee && callee->sum_ns >= heat->total_ns / 4 && *callee->texts[0] != '(')
        finding_say(inquiry, "%s is in its calls of %s.", units_duration(callee->sum_ns).text,
                    callee->texts[0]);
    groups_free(&lines);
    groups_free(&callees);
}

static void tell(struct inquiry *inquiry, const struct heats *heats, const struct heat *heat,
                 bool with_callees)
{
    uint64_t ns = with_callees ? heat->total_ns : heat->own_ns;
    finding_begin(
        inquiry, "hot_path", share_of(ns, MAX(heats->whole_ns, inquiry_ns(inquiry))),
        "%s%s takes %.0f%% of the CPU time.", inquiry->recording->methods.items[heat->method].name,
        with_callees ? ", with all that it calls," : "", 100 * share_of(ns, heats->whole_ns));
    finding_say(inquiry, "That is %s of the %s that was sampled %s.", units_duration(ns).text,
                units_duration(heats->whole_ns).text, inquiry_when(inquiry));
    say_path(inquiry, heat);
    say_inside(inquiry, heats, heat);
    finding_command(inquiry, "cpu", "--tree", NULL);
}

static int by_own_time(const void *left, const void *right)
{
    const struct heat *a = left, *b = right;
    return a->own_ns != b->own_ns ? COMPARE(b->own_ns, a->own_ns) : COMPARE(a->method, b->method);
}

static void judge(struct inquiry *inquiry, struct heats *heats)
{
    const struct heat *narrowest = NULL;
    bool told = false;
    ARRAY_SORT(heats->all, by_own_time);
    ARRAY_EACH (heat, heats->all) {
        if (heat->own_ns >= MAX(heats->whole_ns / 100 * LEAST_OWN_PERCENT, LEAST_NS)) {
            tell(inquiry, heats, heat, false);
            told = true;
        }
        /* That Main has all the time is no news. */
        if (heat->total_ns >= MAX(heats->whole_ns / 100 * LEAST_TOTAL_PERCENT, LEAST_NS) &&
            heat->root_ns < heat->total_ns / 2 &&
            (!narrowest || heat->total_ns < narrowest->total_ns))
            narrowest = heat;
    }
    if (!told && narrowest)
        tell(inquiry, heats, narrowest, true);
}

static void look_in_samples(struct inquiry *inquiry)
{
    struct series series = {inquiry};
    uint64_t used_ns = 0;
    struct activity activity = inquiry_activity(inquiry);
    for (struct record record; activity_next(&activity, &record);) {
        const struct sample_record *sample = &record.sample;
        if (record_is_sum(&record, SUM_CPU))
            series_add(&series, 0, record.sum.value);
        if (record.kind == RECORD_USAGE)
            used_ns += record.usage.cpu_ns;
        if (record.kind == RECORD_SAMPLE &&
            activity_selects(&activity, sample->ticks, sample->thread))
            series_add(&series, activity_ns(&activity, sample->ticks), sample->cpu_ns);
    }
    bool is_busy = series_passes(&series, busy);
    /* What samples miss matters only if it might have made the process a busy one. */
    if (!is_busy &&
        (used_ns < busy.total || rate_of(used_ns, inquiry_ns(inquiry)) < busy.per_second))
        return;
    struct heats heats = {0};
    activity = inquiry_activity(inquiry);
    time_spent_add(&heats.spent, CLOCK_OF_CPU, &activity);
    ARRAY_EACH (share, heats.spent.by_stack) {
        if (is_busy)
            add_stack(inquiry, &heats, share->of, share->split.ns[TIME_RUNNING]);
    }
    judge(inquiry, &heats);
    time_spent_free(&heats.spent);
    ARRAY_FREE(heats.all);
}

/* A traced method's own time includes its waits; but one that is called often and returns within a
 * millisecond is at work. With a stack taken for each object, that work may be the profiler's. */
static void look_in_calls(struct inquiry *inquiry)
{
    if (process_has_probe(inquiry->process, "alloc=all"))
        return;
    struct answer calls;
    uint64_t whole_ns = 0;
    inquiry_ask(inquiry, &calls, &calls_view, "");
    for (size_t row = 0; row < calls.rows; row++)
        whole_ns += NUMBER_AT(calls, row, "self_ns");
    for (size_t row = 0; row < MIN(calls.rows, MOST_OF_A_KIND); row++) {
        uint64_t ns = NUMBER_AT(calls, row, "self_ns"), count = NUMBER_AT(calls, row, "calls");
        const char *method = TEXT_AT(calls, row, "method");
        if (ns < MAX(inquiry_ns(inquiry) / 100 * LEAST_OWN_PERCENT, LEAST_NS) ||
            count < LEAST_CALLS || ns / count >= NS_PER_MS)
            continue;
        finding_begin(inquiry, "hot_path", share_of(ns, MAX(whole_ns, inquiry_ns(inquiry))),
                      "%s takes %.0f%% of the traced time, in %s calls.", method,
                      100 * share_of(ns, whole_ns), units_count(count).text);
        finding_say(inquiry, "That is %s of %s, without the traced methods that it calls.",
                    units_duration(ns).text, units_duration(whole_ns).text);
        finding_locate(inquiry, method, NULL, 0);
        finding_command(inquiry, "calls", "--tree", NULL);
    }
    answer_free(&calls);
}

void look_for_hot_path(struct inquiry *inquiry)
{
    enum tracing_mode tracing = inquiry->process->tracing;
    if (inquiry_needs(inquiry, "cpu"))
        look_in_samples(inquiry);
    else if (tracing == TRACING_CALLS && inquiry->report->hurries &&
             inquiry->recording->input.size > HURRIED_CALL_BYTES)
        inquiry_put_off(inquiry);
    else if (tracing == TRACING_CALLS ||
             (tracing == TRACING_COUNTS && selects_all_time(&inquiry->selection)))
        look_in_calls(inquiry);
}
