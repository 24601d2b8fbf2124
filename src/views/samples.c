/* `cpu` and `wall`. */
#include "base/need.h"
#include "model/sampled_profile.h"
#include "views/profile_table.h"

#define SAMPLE_FLAGS                                                                              \
    {.name = "--tree", .help = "a row for each path of calls"},                                   \
        {"--callers", "METHOD", .help = "that method's time, under each of its callers"},         \
        {.name = "--lines", .help = "a row for each source line, where there is a portable PDB"}, \
        {"--by", "method|module|thread", .help = "a row for each of these"},                      \
    {                                                                                             \
        "--sort", "self|total", .help = "the order of a flat table; the largest first"            \
    }

static const struct flag cpu_flags[] = {SAMPLE_FLAGS, {0}};
static const struct flag wall_flags[] = {
    SAMPLE_FLAGS,
    {.name = "--idle", .help = "also the runtime's own threads while they have nothing to do"},
    {0},
};

enum { BY_THREAD = 2 };

struct report {
    struct profile_table rows;
    enum clock_kind clock;
    struct time_spent spent;
    struct sampled_profile sampled;
    bool shown[TABLE_MAX_COLUMNS]; /* which of all columns this table has */
};

static void begin_with(struct report *report, const struct column *all, size_t count)
{
    static const char *const names[] = {"running_ns",  "lock_ns", "sleep_ns", "io_ns",
                                        "gc_pause_ns", "wait_ns", "idle_ns"};
    struct column columns[TABLE_MAX_COLUMNS];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if ((report->shown[i] = all[i].name != NULL))
            columns[used++] = all[i];
    }
    bool for_people = report->rows.by == BY_THREAD;
    for (unsigned kind = 0; kind < TIME_KINDS && report->clock == CLOCK_OF_WALL; kind++)
        columns[used++] = (struct column){names[kind], COLUMN_DURATION, for_people ? 2 + kind : 0,
                                          time_kind_names[kind]};
    table_begin(report->rows.table, columns, used);
}

static bool add_cells(struct report *report, const struct cell *all, size_t count,
                      const struct split *split)
{
    struct cell cells[TABLE_MAX_COLUMNS];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (report->shown[i])
            cells[used++] = all[i];
    }
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        cells[used++] = cell_number(split->ns[kind]);
    return table_row(report->rows.table, cells);
}

static void begin(struct report *report)
{
    enum grouping grouping = report->rows.grouping;
    bool modules = grouping == GROUP_BY_MODULE, lines = grouping == GROUP_BY_LINE;
    uint64_t whole = report->sampled.whole_ns;
    const struct column columns[] = {
        {grouping == GROUP_BY_PATH ? "depth" : NULL, COLUMN_ID},
        {modules ? NULL : "method", COLUMN_TEXT, 6, grouping == GROUP_BY_CALLER ? "caller" : NULL},
        {modules ? NULL : "signature", COLUMN_TEXT},
        {"module", COLUMN_TEXT, modules ? 6 : 0},
        {"self_ns", COLUMN_DURATION, 1, "self", whole},
        {"total_ns", COLUMN_DURATION, 2, "total", whole},
        {lines ? "file" : NULL, COLUMN_TEXT, 4},
        {lines ? "line" : NULL, COLUMN_ID, 5},
        {report->clock == CLOCK_OF_WALL ? "mostly" : NULL, COLUMN_TEXT, 3},
    };
    begin_with(report, columns, COUNT_OF(columns));
}

static bool add_row(struct profile_table *rows, uint32_t place, uint32_t depth)
{
    struct report *report = (struct report *)rows;
    const struct tally *tally = &rows->profile.tallies.items[place];
    const struct tally_detail *detail = &report->sampled.details.items[place];
    const struct method *method = &rows->query->recording->methods.items[tally->method];
    size_t most = 0;
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        most = detail->total.ns[kind] > detail->total.ns[most] ? kind : most;
    struct cell cells[] = {
        cell_number(depth),
        query_method_cell(rows->query, method),
        cell_text(method->signature),
        cell_text(*method->module || rows->grouping != GROUP_BY_MODULE ? method->module
                                                                       : method->name),
        cell_number(tally->self_ns),
        cell_number(tally->total_ns),
        query_file_cell(rows->table, detail->file),
        cell_number_if(detail->file, detail->line),
        cell_text(time_kind_names[most]),
    };
    cells[1].indent = depth;
    return add_cells(report, cells, COUNT_OF(cells), &detail->total);
}

struct thread_total {
    uint64_t ns;
    uint32_t thread;
    const struct split *split;
};

static int by_total(const void *left, const void *right)
{
    const struct thread_total *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->thread, b->thread);
}

static void show_threads(struct report *report)
{
    struct query *query = report->rows.query;
    ARRAY(struct thread_total) totals = {0};
    uint64_t whole = 0;
    ARRAY_EACH (share, report->spent.by_thread) {
        struct thread_total total = {share->of ? split_total(&share->split, report->spent.with_idle)
                                               : 0,
                                     share->of, &share->split};
        need(!total.ns || ARRAY_PUSH(totals, total));
        whole += total.ns;
    }
    ARRAY_SORT(totals, by_total);
    const struct column columns[] = {
        {"thread", COLUMN_ID, 11},
        {"name", COLUMN_TEXT, 12},
        {"pid", COLUMN_ID, query_has_many_processes(query) ? 10 : 0},
        {"total_ns", COLUMN_DURATION, 1, "total", report->clock == CLOCK_OF_CPU ? whole : 0},
    };
    begin_with(report, columns, COUNT_OF(columns));
    report->rows.table->all_rows = totals.count;
    ARRAY_EACH (total, totals) {
        const struct thread *thread = &query->recording->threads.items[total->thread - 1];
        struct cell cells[] = {cell_number(total->thread), cell_text(thread->name),
                               cell_number(thread->process->pid), cell_number(total->ns)};
        add_cells(report, cells, COUNT_OF(cells), total->split);
    }
    ARRAY_FREE(totals);
}

static bool check_callees(struct query *query, const struct method_filter *callees,
                          struct error *err)
{
    ARRAY_EACH (pattern, callees->patterns) {
        struct nearest nearest = {0};
        bool found = false;
        ARRAY_EACH (method, query->recording->methods) {
            found |= method_name_matches(*pattern, method->name, MATCH_ITSELF);
            nearest_offer(&nearest, *pattern, method_name_tail(*pattern, method->name),
                          method->name);
        }
        if (found)
            continue;
        error_set(err, "A method that is inlined counts to its caller.",
                  "--callers '%s' matched no method of any sample", *pattern);
        const char *likely = nearest_likely(&nearest, *pattern);
        return likely && error_hint(err, "Did you mean %s?", likely);
    }
    return true;
}

static void own_up(struct report *report)
{
    struct query *query = report->rows.query;
    const struct sampled_profile *sampled = &report->sampled;
    double percent = 100 / (double)MAX(sampled->whole_ns, 1);
    if (sampled->cut_ns)
        caveats_lack(&query->caveats,
                     "%.1f%% of the time is in stacks too deep to keep whole; their outer frames "
                     "are " METHOD_CUT ", and lack that time in their totals",
                     (double)sampled->cut_ns * percent);
    /* A few are usual, and are a row of the table. */
    if ((double)sampled->broken_ns * percent >= 5)
        caveats_warn(&query->caveats,
                     "%.1f%% of the time is under " METHOD_BROKEN
                     ", and is missing from the totals of those callers",
                     (double)sampled->broken_ns * percent);
    bool has_lines = report->rows.grouping != GROUP_BY_LINE || !sampled->whole_ns;
    ARRAY_EACH (detail, sampled->details)
        has_lines |= detail->file != NULL;
    if (!has_lines)
        caveats_warn(
            &query->caveats,
            "no source lines were found; keep each assembly's portable PDB beside it, or embed it");
}

static bool show_methods(struct report *report, struct error *err)
{
    struct query *query = report->rows.query;
    struct method_filter callees = query_patterns(query, "--callers", MATCH_ITSELF);
    sampled_profile_build(&report->sampled, query->recording, &report->spent, report->rows.grouping,
                          &callees);
    report->rows.profile = report->sampled.profile;
    bool found = check_callees(query, &callees, err);
    if (found) {
        own_up(report);
        begin(report);
        profile_table_show(&report->rows);
    }
    method_filter_free(&callees);
    sampled_profile_free(&report->sampled);
    return found;
}

static bool run(struct query *query, struct table *table, enum clock_kind clock, struct error *err)
{
    static const char *const groupings[] = {"method", "module", "thread", NULL};
    static const char *const orders[] = {"self", "total", NULL};
    struct report report = {
        {query, table, add_row, .timed = true}, clock, {flags_find(query->arguments, "--idle")}};
    /* Where time is spent waiting, the innermost frame is the framework's. */
    report.rows.order = clock == CLOCK_OF_WALL ? ORDER_TOTAL : ORDER_SELF;
    if (!profile_table_read_flags(&report.rows, groupings, orders, err) ||
        !query_needs_probe(query, clock == CLOCK_OF_CPU ? "cpu" : "wall", err) ||
        (report.rows.by == BY_THREAD && !recording_needs_detail(query->recording, "threads", err)))
        return false;
    EACH_ACTIVITY (activity, query)
        time_spent_add(&report.spent, clock, &activity);
    bool shown = true;
    if (report.rows.by == BY_THREAD)
        show_threads(&report);
    else
        shown = show_methods(&report, err);
    time_spent_free(&report.spent);
    return shown;
}

static bool run_cpu(struct query *query, struct table *table, struct error *err)
{
    return run(query, table, CLOCK_OF_CPU, err);
}

static bool run_wall(struct query *query, struct table *table, struct error *err)
{
    return run(query, table, CLOCK_OF_WALL, err);
}

const struct view cpu_view = {
    .name = "cpu",
    .summary = "Where the CPU time went",
    .examples = "clrsight cpu app.clrs\n"
                "clrsight cpu app.clrs --tree --limit 60\n"
                "clrsight cpu app.clrs --callers '(GC)'\n"
                "clrsight cpu app.clrs --lines --sort total\n",
    .flags = cpu_flags,
    .rests_on = RESTS_ON(NOTICE_SAMPLES),
    .has_stacks = true,
    .reads_sums = true,
    .run = run_cpu,
};

const struct view wall_view = {
    .name = "wall",
    .summary = "Where the elapsed time went: running, locks, sleep, I/O and GC pauses",
    .examples = "clrsight wall app.clrs --by thread\n"
                "clrsight wall app.clrs --tree --thread 1\n",
    .flags = wall_flags,
    .rests_on = RESTS_ON(NOTICE_SAMPLES),
    .has_stacks = true,
    .run = run_wall,
};
