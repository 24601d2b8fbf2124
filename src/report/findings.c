/* Looks for each topic in each process, and orders what was found. */
#include "report/inquiry.h"

#include "model/heap/heap.h"
#include "model/pauses.h"
#include "model/test_choice.h"
#include "os/clock.h"

static const struct {
    const char *name;
    void (*look)(struct inquiry *inquiry);
    bool of_weights; /* so it can be told of one thread, and of a pulled recording */
    bool pausable;   /* its probes see nothing while the recording is paused */
} topics[TOPIC_COUNT] = {
    {"leaks", look_for_leaks},
    {"waste in the heap", look_for_waste},
    {"memory outside the heap", look_outside_the_heap},
    {"undisposed objects", look_for_undisposed, .pausable = true},
    {"thread-pool starvation", look_for_starvation, .pausable = true},
    {"blocking on tasks", look_for_blocking, .pausable = true},
    {"lock contention", look_for_contention, .of_weights = true, .pausable = true},
    {"exception storms", look_for_exceptions, .of_weights = true, .pausable = true},
    {"GC pauses", look_for_gc_pauses},
    {"heavy allocation", look_for_allocation, .of_weights = true, .pausable = true},
    {"slow start-up", look_at_startup},
    {"a hot path", look_for_hot_path, .of_weights = true, .pausable = true},
};

static void look_for(struct inquiry *inquiry)
{
    struct report_findings *report = inquiry->report;
    if (report->hurries && os_monotonic_ns() > report->deadline_ns)
        inquiry_put_off(inquiry);
    else if (inquiry->selection.thread && !topics[inquiry->topic].of_weights)
        inquiry_miss(inquiry, "leave out --thread");
    else if (inquiry->recording->merged && !topics[inquiry->topic].of_weights)
        inquiry_miss(inquiry, "a pulled recording has only sums; record one process");
    else if (inquiry->from_ns >= inquiry->to_ns)
        inquiry_miss(inquiry, "the recording has nothing of that time");
    else if (inquiry->paused_ns == time_range_ns(inquiry_range(inquiry)))
        inquiry_miss(inquiry, "the probes were paused all that time");
    else
        topics[inquiry->topic].look(inquiry);
    report->topics[inquiry->topic].missed += inquiry->missed;
    report->topics[inquiry->topic].looked += !inquiry->missed;
    ARRAY_FREE(inquiry->shown);
    buffer_free(&inquiry->text);
}

/* A method that is hot because it throws, allocates or spins comes after the finding that says so.
 */
static void put_causes_first(struct report_findings *report, size_t first)
{
    for (size_t hot = first; hot < report->all.count; hot++) {
        const struct report_finding *effect = &report->all.items[hot];
        for (size_t i = first; i < hot && text_equal(effect->kind, "hot_path"); i++) {
            struct report_finding *cause = &report->all.items[i];
            if (cause->method && cause->method == effect->method && cause->weight > 0)
                cause->weight = MAX(cause->weight, effect->weight);
        }
    }
}

static void examine(struct report_findings *report, struct query *query,
                    const struct activity *activity)
{
    size_t first = report->all.count;
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        struct inquiry inquiry = {report,           query,
                                  query->recording, activity->process,
                                  query->selection, activity->from_ns,
                                  activity->to_ns,  topic};
        inquiry.selection.only = activity->process;
        if (query->selection.tests)
            test_choice_narrow(query->selection.tests, activity->process, &inquiry.from_ns,
                               &inquiry.to_ns);
        if (topics[topic].pausable)
            inquiry.paused_ns =
                pauses_ns(query->recording, activity->process, inquiry_range(&inquiry));
        look_for(&inquiry);
    }
    put_causes_first(report, first);
}

static int by_weight(const void *left, const void *right)
{
    const struct report_finding *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->order, b->order);
}

void report_find(struct report_findings *report, struct query *query)
{
    bool keeps = heap_keep_begin(query->recording);
    EACH_ACTIVITY (activity, query)
        examine(report, query, &activity);
    heap_keep_end(query->recording, keeps);
    ARRAY_SORT(report->all, by_weight);
}

void report_free(struct report_findings *report)
{
    ARRAY_EACH (finding, report->all)
        words_free(&finding->evidence);
    ARRAY_FREE(report->all);
    intern_free(&report->texts);
}

void report_list_gaps(const struct report_findings *report, struct words *lines)
{
    struct buffer line = {0};
    bool listed[TOPIC_COUNT] = {0};
    for (size_t first = 0; first < TOPIC_COUNT; first++) {
        const char *why = report->topics[first].why;
        if (!why || listed[first])
            continue;
        buffer_clear(&line);
        for (size_t i = first; i < TOPIC_COUNT; i++) {
            if (report->topics[i].why != why)
                continue;
            buffer_printf(&line, "%s%s%s", i > first ? ", " : "", topics[i].name,
                          report->topics[i].looked ? " in some processes" : "");
            listed[i] = true;
        }
        buffer_printf(&line, " (%s)", why);
        need(words_add(lines, buffer_text(&line)));
    }
    buffer_free(&line);
}

void report_list_topics(const struct report_findings *report, bool left_for_time,
                        struct buffer *out)
{
    size_t count = 0;
    for (size_t i = 0; i < TOPIC_COUNT; i++) {
        if (left_for_time ? report->topics[i].for_time : !report->topics[i].missed)
            buffer_printf(out, "%s%s", count++ ? ", " : "", topics[i].name);
    }
}

static bool run(struct query *query, struct table *table, UNUSED struct error *err)
{
    static const struct column columns[] = {
        {"kind", COLUMN_TEXT, 1}, {"summary", COLUMN_TEXT, 2}, {"evidence", COLUMN_TEXT},
        {"file", COLUMN_TEXT},    {"line", COLUMN_ID},         {"command", COLUMN_TEXT},
        {"method", COLUMN_TEXT},  {"pid", COLUMN_ID},          {"process", COLUMN_TEXT},
    };
    struct report_findings report = {0};
    struct words gaps = {0};
    struct buffer evidence = {0};
    report_find(&report, query);
    report_list_gaps(&report, &gaps);
    ARRAY_EACH (gap, gaps)
        caveats_warn(&query->caveats, "not looked for: %s", *gap);
    table_begin(table, columns, COUNT_OF(columns));
    table->all_rows = report.all.count;
    ARRAY_EACH (finding, report.all) {
        buffer_clear(&evidence);
        ARRAY_EACH (sentence, finding->evidence)
            buffer_printf(&evidence, "%s%s", evidence.size ? " " : "", *sentence);
        table_row(table,
                  (struct cell[]){cell_text(finding->kind), cell_text(finding->summary),
                                  cell_text(buffer_text(&evidence)), cell_text(finding->file),
                                  cell_number_if(finding->file, finding->line),
                                  cell_text(finding->command), cell_text(finding->method),
                                  cell_number(finding->process->pid),
                                  cell_text(finding->process->name)});
    }
    buffer_free(&evidence);
    words_free(&gaps);
    report_free(&report);
    return true;
}

const struct view findings_view = {
    .name = "report",
    .summary = "What is wrong, in plain words",
    .examples = "",
    .rests_on = RESTS_ON_ALL,
    .has_stacks = true,
    .reads_sums = true,
    .run = run,
};
