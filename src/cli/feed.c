#include "export/feed.h"
#include "cli/command.h"
#include "control/tail.h"
#include "format/control.h"
#include "os/clock.h"
#include "os/terminal.h"

enum { LOOK_EVERY_NS = 10 * NS_PER_MS };

static const struct flag flags[] = {
    {.name = "--running", .help = "give nothing unless the file is still being written"},
    {.name = "--folder", .help = "instead, print where agents write when no folder is named"},
    {0},
};

struct feeding {
    struct feed feed;
    bool write_failed;
};

static void pass_on(struct feeding *feeding)
{
    struct buffer *out = &feeding->feed.out;
    feeding->write_failed |=
        out->size && (fwrite(out->bytes, 1, out->size, stdout) != out->size || fflush(stdout));
    buffer_clear(out);
}

static void observe(void *context, const struct chunk *chunk, const uint8_t *payload)
{
    struct feeding *feeding = context;
    feed_add_chunk(&feeding->feed, chunk, payload);
    recording_forget_events(feeding->feed.recording);
    pass_on(feeding);
}

static bool follow(struct tail *tail, struct error *err)
{
    const struct recording *recording = &tail->recording;
    struct feeding feeding = {{&tail->recording}};
    tail->observe = observe;
    tail->context = &feeding;
    for (;;) {
        bool more = tail_step(tail);
        if (tail->ended || feeding.write_failed ||
            (recording->processes.count && recording->processes.items[0]->end.reason))
            break;
        os_sleep_ns(more ? 0 : LOOK_EVERY_NS);
    }
    if (recording->processes.count)
        feed_end(&feeding.feed);
    pass_on(&feeding);
    feed_free(&feeding.feed);
    if (!recording->processes.count)
        return error_set(err, "Name a file that clrsight wrote.", "%s is not a recording",
                         tail->path);
    return !feeding.write_failed || error_set(err, NULL, "cannot write to stdout");
}

static bool print_folder(struct error *err)
{
    struct buffer path = {0};
    bool found = control_usual_folder(&path, err);
    if (found)
        puts(buffer_text(&path));
    buffer_free(&path);
    return found;
}

static int run(UNUSED const struct command *command, const struct arguments *arguments,
               struct error *err)
{
    if (flags_find(arguments, "--folder"))
        return exit_code_of(print_folder(err), err);
    if (arguments->operands.count != 1)
        return exit_code_of(error_usage(err, "Write: clrsight feed FILE", "name one recording"),
                            err);
    if (os_is_terminal(stdout))
        return exit_code_of(error_usage(err, "To read calls yourself, use `clrsight trace`.",
                                        "a feed cannot be written to a terminal"),
                            err);
    struct tail tail;
    const char *path = arguments->operands.items[0];
    bool done = tail_open(&tail, path) || error_system(err, NULL, "cannot open %s", path);
    if (done && (!flags_find(arguments, "--running") || tail_is_being_written(&tail)))
        done = follow(&tail, err);
    tail_close(&tail);
    return exit_code_of(done, err);
}

const struct command feed_command = {
    .name = "feed",
    .summary = "Follow a recording's calls in binary, for the PowerShell module",
    .operands = "FILE [FLAGS]",
    .examples = "clrsight feed app.clrs > app.feed\n",
    .groups = {{"Flags", flags}},
    .section = SECTION_SETUP,
    .run = run,
};
