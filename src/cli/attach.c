#include "cli/attached.h"
#include "cli/command.h"
#include "cli/monitor.h"
#include "control/target.h"
#include "os/channel.h"
#include "os/child.h"
#include "output/console.h"

const struct flag wait_flags[] = {
    {.name = "--wait", .help = "wait for the process to start, or to load the runtime"},
    {0},
};

struct session {
    const struct arguments *arguments;
    struct options options;
    struct os_target target;
    struct attachment attachment;
    struct writer writer;
    struct drain drain;
};

static void follow(struct session *session, int interrupts)
{
    struct os_wait waits[] = {{.handle = session->attachment.channel}, {.handle = interrupts}};
    while (!waits[0].ready && !waits[1].ready && !drain_is_over(&session->drain))
        os_wait_any(waits, COUNT_OF(waits), drain_step(&session->drain));
    drain_end(&session->drain, waits[0].ready ? END_VANISHED : END_FINISHED);
    attached_leave(&session->attachment);
}

static bool explain_no_snapshot(const struct session *session, struct monitor *monitor,
                                struct error *err)
{
    enum end_reason stopped = session->writer.stopped;
    const char *why = stopped == END_MAX_SIZE       ? "it is larger than --max-size. Raise that."
                      : stopped == END_DISK_FULL    ? "the disk is too full. Write to another."
                      : stopped == END_WRITE_FAILED ? "the file could not be written."
                      : monitor->no_snapshot.size   ? buffer_text(&monitor->no_snapshot)
                                                    : "the process or the recording ended first.";
    return error_set(err, NULL, "process %" PRIu32 ": no snapshot was taken: %s",
                     session->target.pid, why);
}

static bool record(struct session *session, const char *path, struct error *err)
{
    bool quiet = flags_find(session->arguments, "--quiet");
    struct monitor monitor;
    monitor_attach(&monitor, &session->writer, session->options.log);
    monitor.needs_snapshot = session->options.snapshots == 1 && !session->options.stacks;
    /* From here on there are files to clear away, ours and in the process's folder. */
    int interrupts = os_take_interrupts();
    struct attached_request request = {&session->target, &session->options, &session->writer};
    bool started =
        attach_open(&session->attachment, &session->target, session->options.text, err) &&
        attached_start(&session->attachment, request, &session->drain, err);
    if (started && !quiet && !monitor.needs_snapshot)
        console_say("recording process %" PRIu32
                    " (%s); Ctrl+C ends the recording, not the program",
                    session->target.pid, session->attachment.process.name);
    if (started)
        follow(session, interrupts);
    writer_close(&session->writer);
    if (started && monitor.needs_snapshot && !monitor.snapshot.size)
        started = explain_no_snapshot(session, &monitor, err);
    if (started)
        monitor_sum_up(&monitor, &session->writer, path, quiet);
    attach_close(&session->attachment);
    monitor_free(&monitor);
    return started &&
           (!session->writer.write_errno || error_set(err, NULL, "the recording is not whole"));
}

static bool prepare(struct session *session, struct buffer *path, struct error *err)
{
    const struct arguments *arguments = session->arguments;
    if (arguments->operands.count != 1)
        return error_usage(err, "Write: clrsight attach PID --calls", "name one process");
    if (flags_find(arguments, "--target"))
        return error_usage(err, "Leave it out.", "--target is for `run`; `attach` has its process");
    if (!options_from_arguments(arguments, &session->options, err))
        return false;
    if (options_see_every_object(&session->options))
        return error_usage(err, "Use plain --alloc, or start it with `clrsight run`.",
                           "--alloc=all, and sizes below 100kB, are launch only: the runtime "
                           "reports every object only if it is asked as it starts");
    if (session->options.transitions)
        return error_usage(
            err, "Use `clrsight run --transitions`, or else --calls.",
            "--transitions is launch only: the runtime reports them only if asked at its start");
    if (session->options.startup)
        return error_usage(
            err, "Use `clrsight run --startup`, with --service for a service; or else --wall.",
            "--startup is launch only: a running process has done its starting");
    if (!target_find(arguments->operands.items[0], flags_find(arguments, "--wait"),
                     &session->target, err))
        return false;
    struct buffer name = {0};
    target_name(session->target.pid, &name);
    bool named = output_path(arguments, buffer_text(&name), path, err);
    buffer_free(&name);
    return named && writer_open(&session->writer, buffer_text(path), &session->options, err);
}

static int run(UNUSED const struct command *command, const struct arguments *arguments,
               struct error *err)
{
    struct session session = {arguments, .target.root = -1};
    struct buffer path = {0};
    bool done = prepare(&session, &path, err) && record(&session, buffer_text(&path), err);
    os_target_close(&session.target);
    options_free(&session.options);
    buffer_free(&path);
    return exit_code_of(done, err);
}

const struct command attach_command = {
    .name = "attach",
    .summary = "Record a process that is running, until Ctrl+C",
    .operands = "PID|NAME [FLAGS]",
    .examples = "clrsight attach 4711 --calls --duration 5s\n"
                "clrsight attach Shop --counts --include 'Shop.*' -o shop.clrs\n"
                "clrsight attach shop.service --wait\n",
    .groups = {{"What to record", probe_flags},
               {"Heap snapshots", snapshot_flags},
               {SCOPE_TITLE, scope_flags},
               {"With --values", value_flags},
               {"The process", wait_flags},
               {"Output", output_flags},
               {"Limits", limit_flags}},
    .run = run,
};
