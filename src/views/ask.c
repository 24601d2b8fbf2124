#include "views/ask.h"

#include "base/need.h"
#include "base/text.h"
#include "base/units.h"
#include "model/test_choice.h"

const struct flag selection_flags[] = {
    {"--process", "PID|NAME", .help = "only this process; otherwise all are summed"},
    {"--thread", "NUMBER|NAME", .help = "only this thread"},
    {"--test", "PATTERN", .help = "only what these test methods, or those of this class, did"},
    {"--from", "TIME", .help = "only from this time on, such as 2s"},
    {"--to", "TIME", .help = "only up to this time"},
    {0},
};

static bool read_time(const struct query *query, const char *flag, uint64_t *ns, struct error *err)
{
    const char *value = flags_value(query->arguments, flag);
    return !value || units_parse_duration(value, ns) ||
           selection_find_mark(&query->selection, query->recording, value, ns) ||
           error_usage(err, "Write a number and a unit, such as 250ms or 2s.",
                       "%s: '%s' is neither a time nor a mark in this recording", flag, value);
}

bool query_select(struct query *query, struct error *err)
{
    struct selection *selection = &query->selection;
    selection->process = flags_value(query->arguments, "--process");
    selection->thread = flags_value(query->arguments, "--thread");
    const char *test = flags_value(query->arguments, "--test");
    selection->tests = test ? test_choice_for(query->recording, test, err) : NULL;
    return (!test || selection->tests) && read_time(query, "--from", &selection->from_ns, err) &&
           read_time(query, "--to", &selection->to_ns, err) &&
           (selection->from_ns <= selection->to_ns ||
            error_usage(err, "Swap them.", "--from is later than --to")) &&
           selection_check(selection, query->recording, err);
}

bool query_answer(struct query *query, const struct view *view, struct table *table,
                  struct error *err)
{
    char lacking[80];
    snprintf(lacking, sizeof lacking, "answer to `%s`", view->name);
    if (!view->reads_sums &&
        (!recording_needs_detail(query->recording, lacking, err) ||
         (query->older && !recording_needs_detail(query->older, lacking, err))))
        return false;
    if (query->older)
        caveats_of_recording(&query->caveats, query->older, &query->selection, view->rests_on);
    caveats_of_recording(&query->caveats, query->recording, &query->selection, view->rests_on);
    return view->run(query, table, err);
}

const struct view *view_find(const char *name)
{
    const struct view *const *view = views;
    while (*view && !text_equal((*view)->name, name))
        view++;
    return *view;
}

static void begin_answer(struct table *table)
{
    struct answer *answer = table->state;
    answer->column_count = table->column_count;
    memcpy(answer->columns, table->columns, sizeof answer->columns);
}

static void keep_row(struct table *table, const struct cell *cells)
{
    struct answer *answer = table->state;
    for (size_t i = 0; i < table->column_count; i++) {
        struct cell cell = cells[i];
        cell.text = cell.text ? intern_keep(&answer->texts, cell.text) : NULL;
        cell.remark = cell.remark ? intern_keep(&answer->texts, cell.remark) : NULL;
        need(ARRAY_PUSH(answer->cells, cell));
    }
    answer->rows++;
}

static const struct table_format kept_format = {"kept", false, begin_answer, keep_row};

bool ask(struct answer *answer, const struct question *question, struct error *err)
{
    const struct view *view = question->view;
    const struct flag *tables[] = {view->flags, NULL};
    size_t count = 0;
    while (count < COUNT_OF(question->words) && question->words[count])
        count++;
    struct arguments arguments;
    struct query query = {question->recording, &arguments,
                          question->selection ? *question->selection : SELECT_ALL,
                          .older = question->older};
    struct table table = {&kept_format, .limit = question->limit, .state = answer};
    *answer = (struct answer){0};
    bool answered =
        flags_parse(tables, (char *const *)question->words, count, false, &arguments, err) &&
        query_answer(&query, view, &table, err);
    answer->cut = table.cut || table.all_rows > table.rows;
    answer->caveats = query.caveats;
    flags_free(&arguments);
    return answered;
}

struct cell answer_cell(const struct answer *answer, size_t row, const char *column)
{
    for (size_t i = 0; row < answer->rows && i < answer->column_count; i++) {
        if (text_equal(answer->columns[i].name, column))
            return answer->cells.items[row * answer->column_count + i];
    }
    return (struct cell){0};
}

void answer_free(struct answer *answer)
{
    ARRAY_FREE(answer->cells);
    intern_free(&answer->texts);
    caveats_free(&answer->caveats);
    *answer = (struct answer){0};
}
