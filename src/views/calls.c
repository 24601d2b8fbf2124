#include "base/units.h"
#include "views/profile_table.h"

static const struct flag flags[] = {
    {.name = "--tree", .help = "a row for each path of calls"},
    {"--callers", "METHOD", .help = "that method's calls and times, under each of its callers"},
    {"--by", "method|module", .help = "a row for each method, or for each module"},
    {"--sort", "self|total|calls", .help = "the order of a flat table; the largest first"},
    {0},
};

static void begin(struct profile_table *report)
{
    uint64_t whole = 0;
    ARRAY_EACH (tally, report->profile.tallies)
        whole += report->grouping == GROUP_BY_CALLER ? 0 : tally->self_ns;
    bool tree = report->grouping == GROUP_BY_PATH, modules = report->grouping == GROUP_BY_MODULE;
    const struct column columns[] = {
        {"depth", COLUMN_ID},
        {"method", COLUMN_TEXT, 5, report->grouping == GROUP_BY_CALLER ? "caller" : NULL},
        {"signature", COLUMN_TEXT},
        {"module", COLUMN_TEXT, modules ? 4 : 0},
        {"calls", COLUMN_COUNT, 1},
        {"self_ns", COLUMN_DURATION, report->timed ? 2 : 0, "self", whole},
        {"total_ns", COLUMN_DURATION, report->timed ? 3 : 0, "total", whole},
    };
    size_t first = tree ? 0 : modules ? 3 : 1;
    table_begin(report->table, columns + first, COUNT_OF(columns) - first);
}

static bool add_row(struct profile_table *report, uint32_t place, uint32_t depth)
{
    const struct tally *tally = &report->profile.tallies.items[place];
    const struct method *method = &report->query->recording->methods.items[tally->method];
    struct cell cells[] = {
        cell_number(depth),
        query_method_cell(report->query, method),
        cell_text(method->signature),
        cell_text(method->module),
        cell_number(tally->calls),
        cell_number_if(report->timed, tally->self_ns),
        cell_number_if(report->timed, tally->total_ns),
    };
    cells[1].indent = depth;
    return table_row(report->table, cells + COUNT_OF(cells) - report->table->column_count);
}

static bool build(struct profile_table *report, struct error *err)
{
    struct query *query = report->query;
    enum tracing_mode mode;
    if (!query_tracing(query, &mode, err) ||
        !selection_check_call_times(&query->selection, query->recording, err))
        return false;
    report->timed = mode != TRACING_COUNTS_UNTIMED;
    const char *order = flags_value(query->arguments, "--sort");
    if (!report->timed && order && !text_matches("calls", order))
        return error_set(err, "Record with --counts, or leave out --sort.",
                         "--counts=untimed has no times to sort by");
    struct method_filter callees;
    bool built = (query_method_filter(query, "--callers", MATCH_ITSELF, &callees) ||
                  error_set(err, "`clrsight methods FILE` lists them.", "%s",
                            ARRAY_LAST(query->caveats.warnings))) &&
                 profile_build(&report->profile, query->recording, &query->selection,
                               report->grouping, &callees, &query->caveats, err);
    method_filter_free(&callees);
    uint64_t unfinished = report->profile.unfinished;
    if (unfinished)
        caveats_warn(&query->caveats,
                     "%s call%s had not returned when the recording ended; times run until then",
                     units_count(unfinished).text, units_plural(unfinished));
    return built;
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    static const char *const groupings[] = {"method", "module", NULL};
    static const char *const orders[] = {"self", "total", "calls", NULL};
    struct profile_table report = {query, table, .add_row = add_row};
    bool built = profile_table_read_flags(&report, groupings, orders, err) && build(&report, err);
    if (built) {
        begin(&report);
        profile_table_show(&report);
    }
    ARRAY_FREE(report.profile.tallies);
    return built;
}

const struct view calls_view = {
    .name = "calls",
    .summary = "How often each method was called, and how long it took",
    .examples = "clrsight calls app.clrs\n"
                "clrsight calls app.clrs --tree --limit 60\n"
                "clrsight calls app.clrs --callers Db.Query\n",
    .flags = flags,
    .rests_on = RESTS_ON(NOTICE_CALLS),
    .run = run,
};
