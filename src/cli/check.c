/* `check`: a gate for CI. */
#include "base/need.h"
#include "check/judge.h"
#include "cli/command.h"
#include "cli/sources.h"
#include "output/console.h"
#include "output/file.h"
#include "views/ask.h"

#include <math.h>

enum { EXIT_BROKEN = 1 };

static const struct flag flags[] = {
    {"--rules", "FILE", .help = "a rule on each line, and # for comments; repeatable"},
    {"--baseline", "OLD", .help = "the recording that `baseline` stands for"},
    {"--snapshot", "N|NAME",
     .help = "the snapshot that heap rules are about; the last unless told"},
    {"--junit", "OUT", .help = "also write the result as JUnit XML"},
    {"--format", "FORMAT", .help = "table (for people), json, jsonl or csv",
     .choices = "table|json|jsonl|csv"},
    {0},
};

struct gate {
    const struct arguments *arguments;
    struct rules rules;
    struct recording recording, old;
    struct side side, baseline;
    ARRAY(struct judgement) judgements;
    size_t results[RESULTS];
    struct caveats caveats;
    struct os_output junit;
    bool has_junit, opened;
};

static void warn_of_idle_flags(struct gate *gate)
{
    bool of_baseline = false, of_heap = false;
    ARRAY_EACH (rule, gate->rules) {
        of_baseline |= rule->of_baseline;
        of_heap |= rule->measure->source == SOURCE_HEAP;
    }
    if (!of_baseline && flags_find(gate->arguments, "--baseline"))
        caveats_warn(&gate->caveats,
                     "nothing is held to --baseline, since no rule says `baseline`");
    if (!of_heap && flags_find(gate->arguments, "--snapshot"))
        caveats_warn(&gate->caveats, "--snapshot does nothing, since no rule is about the heap");
}

static bool read_rules(struct gate *gate, struct error *err)
{
    const struct arguments *arguments = gate->arguments;
    const char *form =
        "Write: clrsight check FILE 'heap.count(Shop.Cart) == 0', or use --rules FILE.";
    if (!arguments->operands.count)
        return error_usage(err, form, "`check` needs a recording");
    for (size_t i = 1; i < arguments->operands.count; i++) {
        char place[32];
        snprintf(place, sizeof place, "rule %zu", i);
        if (!rules_add(&gate->rules, arguments->operands.items[i], place, false, err))
            return false;
    }
    ARRAY_EACH (argument, arguments->flags) {
        if (argument->flag == flags && !rules_add_file(&gate->rules, argument->value, err))
            return false;
    }
    ARRAY_EACH (rule, gate->rules) {
        if (rule->of_baseline && !flags_find(arguments, "--baseline"))
            return error_usage(err, "Name an earlier recording with --baseline OLD.",
                               "'%s' needs a baseline", rule->text);
    }
    warn_of_idle_flags(gate);
    return gate->rules.count || error_usage(err, form, "there is no rule to check");
}

static bool is_input(const struct arguments *arguments, const char *path)
{
    bool found = os_same_file(path, arguments->operands.items[0]);
    ARRAY_EACH (argument, arguments->flags)
        found |= (argument->flag == &flags[0] || argument->flag == &flags[1]) &&
                 os_same_file(path, argument->value);
    return found;
}

static bool open_junit(struct gate *gate, struct error *err)
{
    const char *path = flags_value(gate->arguments, "--junit");
    if (path && is_input(gate->arguments, path))
        return error_usage(err, "Give --junit a name of its own, such as check.xml.",
                           "%s is being read, and would be lost", path);
    gate->has_junit = path && answer_file_open(&gate->junit, path, "--junit", err);
    return !path || gate->has_junit;
}

static bool open_side(struct side *side, struct recording *recording, const char *path,
                      const struct arguments *arguments, struct error *err)
{
    struct query query = {recording, arguments, SELECT_ALL};
    recording->progress = console_progress;
    bool opened = sources_open_file(recording, path, err) && query_select(&query, err);
    *side = (struct side){recording, query.selection, flags_value(arguments, "--snapshot")};
    return opened;
}

/* Without a recording every rule is still reported, so that no earlier JUnit file stands. */
static bool judge_all(struct gate *gate, struct error *err)
{
    const struct arguments *arguments = gate->arguments;
    const char *old = flags_value(arguments, "--baseline");
    struct error of_old = {0};
    bool opened =
        open_side(&gate->side, &gate->recording, arguments->operands.items[0], arguments, err);
    bool has_old = old && opened && open_side(&gate->baseline, &gate->old, old, arguments, &of_old);
    gate->opened = opened;
    if (has_old)
        side_scale(&gate->baseline, &gate->side);
    if (!opened && err->usage)
        return false;
    if (old && opened && !has_old) {
        error_prefix(&of_old, "the baseline");
        caveats_warn(&gate->caveats, "%s", of_old.message);
    }
    ARRAY_EACH (rule, gate->rules) {
        struct judgement judgement =
            !opened ? judgement_of_error(rule, err)
            : rule->of_baseline && !has_old
                ? judgement_of_error(rule, &of_old)
                : judge(rule, &gate->side, &gate->baseline, &gate->caveats);
        need(ARRAY_PUSH(gate->judgements, judgement));
        gate->results[judgement.result]++;
    }
    gate->caveats.partial |= gate->results[RESULT_UNKNOWN] > 0;
    return true;
}

static void add_lines(struct buffer *out, const char *text)
{
    for (size_t length; *text; text += length + (text[length] != 0)) {
        char *line = strndup(text, length = strcspn(text, "\n"));
        need(line);
        buffer_add_text(out, "           ");
        console_add_text(out, line);
        buffer_add_byte(out, '\n');
        free(line);
    }
}

static bool show_to_people(struct gate *gate, FILE *stream)
{
    static const char *const words[RESULTS] = {"pass", "FAIL", "UNKNOWN"};
    struct buffer out = {0};
    ARRAY_EACH (judgement, gate->judgements) {
        bool bold = judgement->result != RESULT_PASS && console_is_styled(stream);
        buffer_printf(&out, "%s%-9s", bold ? CONSOLE_BOLD : "", words[judgement->result]);
        console_add_text(&out, judgement->rule->text);
        buffer_printf(&out, ":%s ", bold ? CONSOLE_PLAIN : "");
        console_add_text(&out, buffer_text(&judgement->message));
        buffer_add_byte(&out, '\n');
        add_lines(&out, buffer_text(&judgement->evidence));
    }
    buffer_printf(&out, "%zu passed, %zu broken, %zu without an answer\n",
                  gate->results[RESULT_PASS], gate->results[RESULT_FAIL],
                  gate->results[RESULT_UNKNOWN]);
    console_clear_progress();
    bool written = fputs(buffer_text(&out), stream) >= 0 && !fflush(stream);
    console_warn(&gate->caveats);
    buffer_free(&out);
    return written;
}

static bool show_rows(struct gate *gate, struct table *table)
{
    static const char *const words[RESULTS] = {"pass", "fail", "unknown"};
    static const struct column columns[] = {
        {"rule", COLUMN_TEXT},     {"result", COLUMN_TEXT},    {"unit", COLUMN_TEXT},
        {"value", COLUMN_COUNT},   {"low", COLUMN_COUNT},      {"high", COLUMN_COUNT},
        {"limit", COLUMN_CHANGE},  {"baseline", COLUMN_COUNT}, {"message", COLUMN_TEXT},
        {"evidence", COLUMN_TEXT},
    };
    table_begin(table, columns, COUNT_OF(columns));
    ARRAY_EACH (item, gate->judgements) {
        bool measured = item->measured;
        uint64_t limit = amount_round(floor(fabs(item->limit)));
        table_row(table, (struct cell[]){
                             cell_text(item->rule->text), cell_text(words[item->result]),
                             cell_text(unit_name(item->rule->measure->unit)),
                             cell_number_if(measured, amount_round(item->value)),
                             cell_number_if(measured, amount_round(item->range.low)),
                             cell_number_if(measured && !isinf(item->range.high),
                                            amount_round(item->range.high)),
                             cell_number_if(measured, item->limit < 0 ? -limit : limit),
                             cell_number_if(measured && item->rule->of_baseline,
                                            amount_round(item->baseline)),
                             cell_text(buffer_text(&item->message)),
                             cell_text(item->evidence.size ? buffer_text(&item->evidence) : NULL)});
    }
    return table_end(table, &gate->caveats);
}

static bool show(struct gate *gate, struct table *table, struct error *err)
{
    struct buffer xml = {0};
    const char *path = flags_value(gate->arguments, "--junit");
    junit_write(gate->judgements.items, gate->judgements.count,
                text_file_name(gate->arguments->operands.items[0]), &xml);
    bool saved =
        !gate->has_junit ||
        (os_output_write(&gate->junit, xml.bytes, xml.size) && os_output_publish(&gate->junit)) ||
        error_system(err, NULL, "cannot write %s", path);
    buffer_free(&xml);
    if (!gate->opened && table->format->for_people)
        return false; /* the error says it all */
    if (path && text_equal(path, "-"))
        table->stream = stderr;
    return ((table->format->for_people ? show_to_people(gate, table->stream)
                                       : show_rows(gate, table)) ||
            error_system(err, NULL, "cannot write the answer")) &&
           saved;
}

static int run(UNUSED const struct command *command, const struct arguments *arguments,
               struct error *err)
{
    struct gate gate = {arguments};
    struct table table;
    bool judged = table_from_flags(arguments, &table, err) && read_rules(&gate, err) &&
                  open_junit(&gate, err) && judge_all(&gate, err);
    int code = !judged || !show(&gate, &table, err) ? exit_code_of(false, err)
               : gate.results[RESULT_FAIL]          ? EXIT_BROKEN
               : gate.results[RESULT_UNKNOWN]       ? EXIT_CANNOT_ANSWER
                                                    : EXIT_DONE;
    if (gate.has_junit)
        os_output_close(&gate.junit);
    ARRAY_EACH (judgement, gate.judgements)
        judgement_free(judgement);
    ARRAY_FREE(gate.judgements);
    caveats_free(&gate.caveats);
    side_free(&gate.side);
    side_free(&gate.baseline);
    recording_free(&gate.recording);
    recording_free(&gate.old);
    rules_free(&gate.rules);
    return code;
}

const struct command check_command = {
    "check",
    "Hold a recording to rules, as a gate for CI: exits 1 if one is broken, 3 if one has no answer",
    "FILE RULE... [FLAGS]",
    "clrsight check app.clrs 'heap.count(Shop.Cart) == 0' 'heap.bytes < 200MB'\n"
    "clrsight check app.clrs 'undisposed(FileStream) == 0' 'exceptions <= 10' 'gc.pause.max < "
    "50ms'\n"
    "clrsight check app.clrs 'alloc.bytes <= baseline + 5%' --baseline main.clrs\n"
    "clrsight check tests.clrs 'calls(Shop.Db.Query) <= 3' --test CartTests.Adds\n"
    "clrsight check tests.clrs --rules budget.rules --junit check.xml\n",
    {{"Flags", flags}, {"Which part", selection_flags}},
    .section = SECTION_ANSWER,
    .run = run,
};
