/* `pull`: a fleet's profile, merged by ClickHouse. */
#include "fleet/clickhouse/pull.h"

#include "base/text.h"
#include "cli/command.h"
#include "fleet/moments.h"
#include "fleet/remote.h"
#include "os/clock.h"
#include "output/console.h"

#define STATEMENT_LIMIT_NS (600 * NS_PER_SECOND)

static const struct flag flags[] = {
    {"--since", "TIME", .help = "from this long ago, such as 1h, or from 2026-01-31T08:00 (UTC)"},
    {"--until", "TIME", .help = "up to then; unless told, an hour from now, since clocks differ"},
    {"--label", "KEY=VALUE", .help = "only processes that were pushed with it; repeatable"},
    DATABASE_FLAG,
    {0},
};

static bool read_moment(const struct arguments *arguments, const char *flag, uint64_t now,
                        uint64_t *moment, struct error *err)
{
    const char *text = flags_value(arguments, flag);
    return !text || moment_parse(text, now, moment) ||
           error_usage(err,
                       "Write how long ago, as in 90m or 2d, or when, as in 2026-01-31T08:00 or "
                       "2026-01-31T09:00+01:00.",
                       "%s: '%s' is not a time", flag, text);
}

static bool read_span(const struct arguments *arguments, struct span *span, struct error *err)
{
    uint64_t now = os_unix_ns() / NS_PER_SECOND;
    span->until = now + SECONDS_PER_HOUR; /* other machines' clocks may be ahead */
    if (arguments->operands.count)
        return error_usage(err, "Name the file with -o, and the server with --url.",
                           "`pull` takes only flags, and got '%s'", arguments->operands.items[0]);
    if (!flags_find(arguments, "--since"))
        return error_usage(err, "Add --since 1h.", "`pull` needs to know from when");
    ARRAY_EACH (argument, arguments->flags) {
        if (text_equal(argument->flag->name, "--label") &&
            !labels_add(&span->labels, argument->value, err))
            return false;
    }
    return read_moment(arguments, "--since", now, &span->since, err) &&
           read_moment(arguments, "--until", now + 1, &span->until, err) &&
           (span->since < span->until ||
            error_usage(err, "--since is the earlier time, as in --since 2h --until 1h.",
                        "there is no time from %s until %s", moment_text(span->since).text,
                        moment_text(flags_find(arguments, "--until") ? span->until : now).text));
}

static bool refuse_nothing(struct store *store, const struct span *span,
                           const struct pulled *pulled, struct error *err)
{
    struct words lines = {0};
    if (pull_describe_store(store, span, &lines, err)) {
        if (lines.count)
            console_say("database %s has intervals that began", store->database);
        ARRAY_EACH (line, lines)
            console_say("  %s", *line);
        ARRAY_EACH (loss, pulled->losses)
            console_say("warning: %s", *loss);
        if (pulled->kept_since)
            console_say("what was pushed before %s is past its retention time",
                        moment_text(pulled->kept_since).text);
        if (lines.count)
            error_set(err, "Choose --label, --since and --until from the list above.",
                      "no interval%s began in the time from %s",
                      span->labels.count ? " with these labels" : "",
                      moment_text(span->since).text);
        else
            error_set(err, "`clrsight push` fills it.", "database %s has no profiles",
                      store->database);
    }
    words_free(&lines);
    return false;
}

static void say_what_was_written(const struct pulled *pulled, const char *path)
{
    struct merged_record all = {0};
    uint64_t from_ns = UINT64_MAX, to_ns = 0;
    ARRAY_EACH (kin, pulled->kins) {
        all.processes += kin->size.processes;
        all.intervals += kin->size.intervals;
        from_ns = MIN(from_ns, kin->from_unix_ns);
        to_ns = MAX(to_ns, kin->to_unix_ns);
    }
    console_say("wrote %s: %s interval%s of %s process%s, from %s to %s", path,
                units_count(all.intervals).text, units_plural(all.intervals),
                units_count(all.processes).text, all.processes == 1 ? "" : "es",
                moment_text(from_ns / NS_PER_SECOND).text, moment_text(to_ns / NS_PER_SECOND).text);
}

static bool pull_into(struct store *store, const struct span *span, const char *path, bool quiet,
                      struct error *err)
{
    struct os_output output;
    struct pulled pulled = {0};
    if (!os_output_open(&output, path, err))
        return false;
    store->limit_ns = STATEMENT_LIMIT_NS;
    bool written = pull_span(store, span, &pulled, err) &&
                   (pulled.kins.count || refuse_nothing(store, span, &pulled, err)) &&
                   pulled_write(&pulled, span, &output, err);
    os_output_close(&output);
    for (size_t i = 0; written && i < pulled.losses.count; i++)
        console_say("warning: %s", pulled.losses.items[i]);
    if (written && !quiet)
        say_what_was_written(&pulled, path);
    pulled_free(&pulled);
    return written;
}

static int run(UNUSED const struct command *command, const struct arguments *arguments,
               struct error *err)
{
    struct client client;
    struct store store;
    struct span span = {0};
    struct buffer path = {0};
    bool done = remote_open(arguments, &client, err) &&
                store_open(&store, &client, arguments, err) && read_span(arguments, &span, err) &&
                output_path(arguments, "fleet", &path, err) &&
                pull_into(&store, &span, buffer_text(&path), flags_find(arguments, "--quiet"), err);
    client_close(&client);
    buffer_free(&path);
    return exit_code_of(done, err);
}

const struct command pull_command = {
    "pull",
    "Merge what a fleet has pushed to ClickHouse into one recording",
    "--url URL --since TIME [FLAGS]",
    "clrsight pull --url http://localhost:8123 --label service=shop --since 1h -o shop.clrs\n"
    "clrsight pull --url http://localhost:8123 --label version=1.4 --since 2d --until 1d -o "
    "old.clrs\n",
    {{"Which part", flags}, {"Server", remote_flags}, {"Output", output_flags}},
    .section = SECTION_RECORD,
    .run = run,
};
