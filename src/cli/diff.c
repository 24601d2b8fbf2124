/* `diff`: what changed between two recordings. */
#include "check/changes.h"
#include "cli/command.h"
#include "cli/sources.h"
#include "output/console.h"
#include "views/ask.h"

enum { ROWS_FOR_PEOPLE = 8 }; /* of each aspect, so that none crowds out the others */

static const struct flag flags[] = {
    {.name = "--all", .help = "also the rows whose change is within the noise"},
    {"--threshold", "PERCENT",
     .help = "the least change that counts; unless told 25 to 40 for CPU time, 50 for elapsed "
             "time, else 2"},
    {"--snapshot", "N|NAME", .help = "the snapshot of each file; the last unless told"},
    {.name = "--unscaled",
     .help = "compare the sums of pulled recordings as they are, not for equal time"},
    {0},
};

static bool read_threshold(const struct arguments *arguments, double *percent, struct error *err)
{
    const char *text = flags_value(arguments, "--threshold");
    char *end = NULL;
    *percent = text ? strtod(text, &end) : -1;
    return !text ||
           (end > text && *percent >= 0 && *percent < 1e9 && (!*end || text_equal(end, "%"))) ||
           error_usage(err, "Write --threshold 10%.", "--threshold: '%s' is not a percentage",
                       text);
}

static bool open_side(struct side *side, const char *path, const struct arguments *arguments,
                      struct error *err)
{
    struct query query = {side->recording, arguments, SELECT_ALL};
    if (!sources_open_file(side->recording, path, err))
        return false;
    if (!query_select(&query, err))
        return error_prefix(err, path);
    side->selection = query.selection;
    side->snapshot = flags_value(arguments, "--snapshot");
    return true;
}

static const char *verdict_of(const struct change *change)
{
    return !change->is_real ? "same" : change->new > change->old ? "more" : "less";
}

static void show_rows(const struct changes *changes, struct table *table, bool all)
{
    static const struct column columns[] = {
        {"measure", COLUMN_TEXT},  {"by", COLUMN_TEXT},     {"name", COLUMN_TEXT},
        {"unit", COLUMN_TEXT},     {"old", COLUMN_COUNT},   {"new", COLUMN_COUNT},
        {"change", COLUMN_CHANGE}, {"noise", COLUMN_COUNT}, {"verdict", COLUMN_TEXT},
        {"file", COLUMN_TEXT},     {"line", COLUMN_ID},
    };
    table_begin(table, columns, COUNT_OF(columns));
    ARRAY_EACH (change, changes->all) {
        uint64_t old = amount_round(change->old), new = amount_round(change->new);
        if (all || change->is_real)
            table_row(table,
                      (struct cell[]){
                          cell_text(change->aspect->name),
                          cell_text(change->name ? change->aspect->by : "total"),
                          cell_text(change->name), cell_text(unit_name(change->aspect->unit)),
                          cell_number(old), cell_number(new), cell_number(new - old),
                          cell_number(amount_round(change->noise)), cell_text(verdict_of(change)),
                          cell_text(change->file), cell_number_if(change->file, change->line)});
    }
}

static void add_line(struct buffer *out, const struct change *change)
{
    enum unit unit = change->aspect->unit;
    double rise = change->new - change->old;
    char share[32] = "new";
    struct buffer place = {0};
    if (change->old > 0 || rise == 0)
        snprintf(share, sizeof share, "%+.0f%%", rise == 0 ? 0 : rise / change->old * 100);
    buffer_printf(out, "%-10s  %-7s %11s %11s %12s %7s %10s  ", change->aspect->name,
                  verdict_of(change), amount_text(change->old, unit).text,
                  amount_text(change->new, unit).text, amount_change_text(rise, unit).text, share,
                  amount_text(change->noise, unit).text);
    console_add_text(out, change->name ? change->name : "(total)");
    buffer_add_text(out, change->file ? " " : "");
    console_add_text(out, query_place(&place, NULL, change->file, change->line));
    buffer_add_byte(out, '\n');
    buffer_free(&place);
}

/* Units differ from row to row, which a table's columns cannot say. Each total is always shown. */
static bool show_to_people(const struct changes *changes, uint64_t limit, bool all)
{
    struct buffer out = {0};
    uint64_t real = 0, left_out = 0, shown = 0;
    buffer_printf(&out, "%-10s  %-7s %11s %11s %12s %7s %10s  %s\n", "measure", "verdict", "old",
                  "new", "change", "", "noise", "method or type");
    ARRAY_EACH (change, changes->all) {
        shown = change > changes->all.items && change[-1].aspect == change->aspect ? shown : 0;
        real += change->is_real;
        if (change->name && !all && !change->is_real)
            continue;
        if (change->name && limit && ++shown > limit)
            left_out++;
        else
            add_line(&out, change);
    }
    if (left_out)
        buffer_printf(&out, "(%s more row%s; --limit 0 shows all)\n", units_count(left_out).text,
                      units_plural(left_out));
    buffer_add_text(&out, real ? "" : "No change beyond the noise.\n");
    console_clear_progress();
    bool written = fputs(buffer_text(&out), stdout) >= 0 && !fflush(stdout);
    console_warn(&changes->caveats);
    buffer_free(&out);
    return written;
}

static bool show(struct changes *changes, const struct arguments *arguments, struct table *table)
{
    bool all = flags_find(arguments, "--all");
    if (table->format->for_people)
        return show_to_people(
            changes, flags_find(arguments, "--limit") ? table->limit : ROWS_FOR_PEOPLE, all);
    show_rows(changes, table, all);
    return table_end(table, &changes->caveats);
}

static bool has_compared(const struct changes *changes, struct error *err)
{
    if (changes->compared.count)
        return true;
    console_warn(&changes->caveats);
    return error_set(err, "Record both with the same probes; `clrsight info FILE` lists them.",
                     "nothing was compared, since no measure is in both recordings");
}

static int run(UNUSED const struct command *command, const struct arguments *arguments,
               struct error *err)
{
    struct recording recordings[2] = {{.progress = console_progress},
                                      {.progress = console_progress}};
    struct side old = {&recordings[0]}, new = {&recordings[1]};
    struct changes changes = {0};
    struct table table;
    bool done =
        (arguments->operands.count == 2 ||
         error_usage(err, "Write: clrsight diff OLD NEW",
                     "`diff` compares two recordings, and got %zu", arguments->operands.count)) &&
        table_from_flags(arguments, &table, err) &&
        read_threshold(arguments, &changes.percent, err) &&
        open_side(&old, arguments->operands.items[0], arguments, err) &&
        open_side(&new, arguments->operands.items[1], arguments, err);
    if (done) {
        if (!flags_find(arguments, "--unscaled"))
            side_scale(&old, &new);
        changes_find(&changes, &old, &new);
        done = has_compared(&changes, err) && (show(&changes, arguments, &table) ||
                                               error_system(err, NULL, "cannot write the answer"));
    }
    changes_free(&changes);
    side_free(&old);
    side_free(&new);
    recording_free(&recordings[0]);
    recording_free(&recordings[1]);
    return exit_code_of(done, err);
}

const struct command diff_command = {
    "diff",
    "What got slower, or allocates or keeps more, between two recordings",
    "OLD NEW [FLAGS]",
    "clrsight diff main.clrs branch.clrs\n"
    "clrsight diff main.clrs branch.clrs --test CartTests.Adds --all\n"
    "clrsight diff main.clrs branch.clrs --threshold 10% --format json\n",
    {{"Flags", flags}, {"Output", table_flags}, {"Which part", selection_flags}},
    .section = SECTION_ANSWER,
    .run = run,
};
