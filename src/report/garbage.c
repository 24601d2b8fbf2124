/* GC pauses, and the allocation that causes them. */
#include "model/events.h"
#include "report/series.h"

enum { LONG_PAUSE_NS = 500 * NS_PER_MS };

static const struct threshold pausing = {100 * NS_PER_MS, 200 * NS_PER_MS, NS_PER_SECOND};
static const struct threshold allocating = {100 * MB, 200 * MB, 2000 * MB};

struct pauses {
    uint64_t count, full, sum_ns, induced_ns, longest_ns, longest_at_ns;
};

/* `series` may be NULL. */
static struct pauses add_pauses(struct inquiry *inquiry, struct series *series)
{
    struct pauses sum = {0};
    struct selection selection = inquiry->selection;
    selection.thread = NULL;
    struct event_list events = selection_events(&selection, inquiry->recording);
    ARRAY_EACH (timed, events) {
        const struct event *event = timed->event;
        if (event->kind != EVENT_GC || timed->time_ns < inquiry->from_ns ||
            gc_is_for_snapshot(inquiry->recording, event))
            continue;
        sum.count++;
        sum.full += event->gc.generation == 2;
        sum.sum_ns += timed->duration_ns;
        sum.induced_ns += event->gc.flags & GC_INDUCED ? timed->duration_ns : 0;
        if (timed->duration_ns > sum.longest_ns) {
            sum.longest_ns = timed->duration_ns;
            sum.longest_at_ns = timed->time_ns;
        }
        if (series)
            series_add(series, timed->time_ns, timed->duration_ns);
    }
    ARRAY_FREE(events);
    return sum;
}

static uint64_t sum_of_bytes(const struct answer *answer)
{
    uint64_t bytes = 0;
    for (size_t row = 0; row < answer->rows; row++)
        bytes += NUMBER_AT(*answer, row, "bytes");
    return bytes;
}

static void say_allocators(struct inquiry *inquiry, const struct answer *methods)
{
    uint64_t whole = sum_of_bytes(methods);
    for (size_t row = 0; row < MIN(methods->rows, MOST_OF_A_KIND); row++) {
        const char *method = TEXT_AT(*methods, row, "method"),
                   *file = TEXT_AT(*methods, row, "file");
        uint64_t bytes = NUMBER_AT(*methods, row, "bytes"), line = NUMBER_AT(*methods, row, "line");
        if (row && bytes < whole / 10)
            break;
        finding_say(inquiry, "%.0f%% of the bytes were allocated in %s.",
                    100 * share_of(bytes, whole), inquiry_place(inquiry, method, file, line));
        if (!row)
            finding_locate(inquiry, method, file, line);
    }
    struct answer types;
    if (inquiry_ask(inquiry, &types, &alloc_view, "") && types.rows)
        finding_say(inquiry, "The largest type is %s, with %.0f%%.", TEXT_AT(types, 0, "type"),
                    100 * share_of(NUMBER_AT(types, 0, "bytes"), whole));
    answer_free(&types);
}

void look_for_gc_pauses(struct inquiry *inquiry)
{
    struct series series = {inquiry};
    struct pauses sum = add_pauses(inquiry, &series);
    if (series_passes(&series, pausing)) {
        sum = add_pauses(inquiry, NULL);
        double share = share_of(sum.sum_ns, inquiry_ns(inquiry));
        finding_begin(inquiry, "gc", share, "GCs paused the program for %s %s: %.0f%% of the time.",
                      units_duration(sum.sum_ns).text, inquiry_when(inquiry), 100 * share);
    } else if (sum.longest_ns >= LONG_PAUSE_NS) {
        finding_begin(inquiry, "gc", share_of(sum.sum_ns, inquiry_ns(inquiry)),
                      "A GC paused the program for %s.", units_duration(sum.longest_ns).text);
    } else {
        return;
    }
    finding_say(inquiry, "%s collection%s, %s of them full; the longest pause was %s, at %s.",
                units_count(sum.count).text, units_plural(sum.count), units_count(sum.full).text,
                units_duration(sum.longest_ns).text, units_duration(sum.longest_at_ns).text);
    struct answer methods = {0};
    if (sum.induced_ns > sum.sum_ns / 2)
        finding_say(inquiry, "%s of the pauses were asked for, as by GC.Collect.",
                    units_duration(sum.induced_ns).text);
    else if (!process_has_probe(inquiry->process, "alloc"))
        finding_say(inquiry, "Record with --alloc to see what fills the heap.");
    else if (inquiry_ask(inquiry, &methods, &alloc_view, "--by method") && methods.rows) {
        finding_say(inquiry, "The program allocated about %s a second.",
                    units_bytes(rate_of(sum_of_bytes(&methods), inquiry_ns(inquiry))).text);
        say_allocators(inquiry, &methods);
    }
    finding_command(inquiry, "gc", "", NULL);
    answer_free(&methods);
}

/* A finding about pauses that names a method has said all this. */
static bool is_told(const struct inquiry *inquiry)
{
    ARRAY_EACH (finding, inquiry->report->all) {
        if (finding->process == inquiry->process && text_equal(finding->kind, "gc") &&
            finding->method)
            return true;
    }
    return false;
}

void look_for_allocation(struct inquiry *inquiry)
{
    if (!inquiry_needs(inquiry, "alloc") || is_told(inquiry))
        return;
    struct series series = series_of(inquiry, WEIGHT_ALLOC);
    struct answer methods = {0};
    if (series_passes(&series, allocating) &&
        inquiry_ask(inquiry, &methods, &alloc_view, "--by method") && methods.rows) {
        struct pauses pauses = add_pauses(inquiry, NULL);
        uint64_t bytes = sum_of_bytes(&methods);
        finding_begin(inquiry, "allocation", share_of(pauses.sum_ns, inquiry_ns(inquiry)),
                      "The program allocated about %s %s: %s a second.", units_bytes(bytes).text,
                      inquiry_when(inquiry), units_bytes(rate_of(bytes, inquiry_ns(inquiry))).text);
        say_allocators(inquiry, &methods);
        if (!inquiry->recording->merged)
            finding_say(inquiry, "%s GC%s paused it for %s.", units_count(pauses.count).text,
                        units_plural(pauses.count), units_duration(pauses.sum_ns).text);
        finding_command(inquiry, "alloc", "--by method", NULL);
    }
    answer_free(&methods);
}
