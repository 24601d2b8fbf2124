#include "base/need.h"
#include "model/test_choice.h"
#include "views/view.h"

struct row {
    const struct test *test;
    uint64_t runs, start_ns, duration_ns;
    bool endless, overlapped;
};

struct rows {
    ARRAY(struct row) all;
    struct map places; /* by the address of the test, plus 1 */
};

static struct row *row_of(struct rows *rows, const struct test_run *run)
{
    uint64_t place = map_get(&rows->places, (uintptr_t)run->test);
    if (!place)
        need(ARRAY_PUSH(rows->all, (struct row){run->test, .start_ns = run->start_ns}) &&
             map_put(&rows->places, (uintptr_t)run->test, place = rows->all.count));
    return &rows->all.items[place - 1];
}

static void add_process(struct rows *rows, const struct query *query, const struct process *process)
{
    const struct selection *selection = &query->selection;
    struct test_spans spans = test_spans_of(query->recording, process);
    const struct test_run *runs = spans.runs.items, *longest = NULL; /* the last to end, so far */
    for (size_t i = 0; i < spans.runs.count; i++) {
        const struct test_run *run = &runs[i];
        bool overlapped = (longest && longest->end_ns > run->start_ns) ||
                          (i + 1 < spans.runs.count && runs[i + 1].start_ns < run->end_ns);
        longest = longest && longest->end_ns > run->end_ns ? longest : run;
        if (run->start_ns < selection->from_ns || run->start_ns > selection->to_ns ||
            (selection->tests && !test_choice_names(selection->tests, run->test)))
            continue;
        struct row *row = row_of(rows, run);
        row->runs++;
        row->duration_ns += run->end_ns - run->start_ns;
        row->endless |= !run->end_seen;
        row->overlapped |= overlapped;
    }
    test_spans_free(&spans);
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    const struct column columns[] = {
        {"test", COLUMN_TEXT, 6},
        {"runs", COLUMN_COUNT, 3},
        {"start_ns", COLUMN_TIME, 1, "start"},
        {"duration_ns", COLUMN_DURATION, 4, "duration"},
        {"alone", COLUMN_BOOL, 5},
        {"pid", COLUMN_ID, query_has_many_processes(query) ? 2 : 0},
    };
    if (query->selection.thread)
        return error_usage(err, "Leave out --thread.", "a test belongs to no one thread");
    struct rows rows = {0};
    EACH_SELECTED (process, &query->selection, query->recording)
        add_process(&rows, query, process);
    table_begin(table, columns, COUNT_OF(columns));
    table->all_rows = rows.all.count;
    ARRAY_EACH (row, rows.all)
        table_row(table, (struct cell[]){cell_text(row->test->name), cell_number(row->runs),
                                         cell_number(row->start_ns),
                                         cell_number_if(!row->endless, row->duration_ns),
                                         cell_number(!row->overlapped),
                                         cell_number(row->test->process->pid)});
    ARRAY_FREE(rows.all);
    map_free(&rows.places);
    return true;
}

const struct view tests_view = {
    .name = "tests",
    .summary = "The xunit, NUnit and MSTest methods that ran, which --test selects",
    .examples = "clrsight tests tests.clrs\n"
                "clrsight alloc tests.clrs --test CartTests.Adds\n",
    .rests_on = RESTS_ON(NOTICE_TESTS),
    .run = run,
};
