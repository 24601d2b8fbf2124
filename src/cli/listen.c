#include "base/need.h"
#include "base/text.h"
#include "cli/command.h"
#include "control/tail.h"
#include "format/control.h"
#include "model/events.h"
#include "os/channel.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/folder.h"
#include "os/terminal.h"
#include "output/console.h"

#include <errno.h>
#include <string.h>

enum { LOOK_EVERY_MS = 50 };

static const struct flag listen_flags[] = {
    {.name = "--log", .help = "also print each thread, load, GC and mark as it happens"},
    {"--duration", "TIME", .help = "stop listening after this long, not at Ctrl+C"},
    {0},
};

struct followed {
    struct tail tail;
    bool announced;
    bool earlier; /* it began before we did, and its old events are still being read */
};

struct listener {
    const char *folder;
    bool log, write_failed;
    size_t closed;    /* recordings that were there before us, and that we may not read */
    struct map known; /* the hashes of the names that the folder had at the last look */
    ARRAY(struct followed) followed;
    struct event_text text;
};

static void print_line(struct listener *listener, struct buffer *line)
{
    struct buffer safe = {0};
    console_add_text(&safe, buffer_text(line));
    listener->write_failed |= puts(buffer_text(&safe)) < 0 || fflush(stdout) != 0;
    buffer_free(&safe);
    buffer_free(line);
}

static void print_event(struct listener *listener, const struct recording *recording,
                        const struct event *event)
{
    struct buffer line = {0};
    event_add_line(recording, event, &listener->text, &line);
    print_line(listener, &line);
}

static void announce(struct listener *listener, const struct tail *tail, const char *news)
{
    const struct process *process = tail->recording.processes.items[0];
    struct buffer line = {0};
    buffer_printf(&line, "process %" PRIu64 " (%s) %s: ", process->pid, process->name, news);
    os_add_shell_word(&line, tail->path);
    print_line(listener, &line);
}

static void announce_end(struct listener *listener, struct tail *tail)
{
    struct recording *recording = &tail->recording;
    const struct process *process = recording->processes.items[0];
    char news[64];
    if (process->has_exit)
        snprintf(news, sizeof news, "ended with exit code %" PRIu64, process->exit.code);
    else if (process->end.reason == END_EXITED)
        snprintf(news, sizeof news, "ended");
    else if (process->end.reason)
        snprintf(news, sizeof news, "runs on, and its recording has ended");
    else if (recording->damaged_bytes)
        snprintf(news, sizeof news, "can be followed no further");
    else
        snprintf(news, sizeof news, "ended abruptly, or could write no more");
    announce(listener, tail, news);
    struct caveats caveats = {0};
    caveats_of_recording(&caveats, recording, &SELECT_ALL, RESTS_ON_ALL);
    ARRAY_EACH (warning, caveats.warnings)
        console_say("warning: %s: %s", text_file_name(tail->path), *warning);
    caveats_free(&caveats);
}

/* Returns whether more is waiting. */
static bool follow(struct listener *listener, struct followed *followed)
{
    struct tail *tail = &followed->tail;
    struct recording *recording = &tail->recording;
    bool more = tail_step(tail);
    if (!recording->processes.count) {
        if (tail->ended)
            console_say("warning: %s is not a recording", tail->path);
        return more;
    }
    if (!followed->announced)
        announce(listener, tail, followed->earlier ? "is running" : "started");
    if (tail->overtook && listener->log)
        console_say("warning: --keep may have dropped events of %s before they were printed",
                    tail->path);
    ARRAY_EACH (process, recording->processes) {
        ARRAY_EACH (event, (*process)->events) {
            if (listener->log && !followed->earlier && event->kind != EVENT_PROCESS_START &&
                event->kind != EVENT_PROCESS_END)
                print_event(listener, recording, event);
        }
    }
    recording_forget_events(recording);
    tail->overtook = false;
    followed->announced = true;
    followed->earlier &= more;
    if (tail->ended)
        announce_end(listener, tail);
    return more;
}

static void take_up(struct listener *listener, const char *name, bool earlier)
{
    struct buffer path = {0};
    struct followed followed = {.earlier = earlier};
    buffer_printf(&path, "%s/%s", listener->folder, name);
    bool opened = tail_open(&followed.tail, buffer_text(&path));
    int cause = errno;
    listener->closed += !opened && earlier && cause == EACCES;
    if (!opened && !earlier && cause != ENOENT)
        console_say("warning: cannot follow %s: %s%s", buffer_text(&path), strerror(cause),
                    cause == EACCES ? "; listen as its owner, or as root" : "");
    if (opened && (!earlier || tail_is_being_written(&followed.tail)))
        need(ARRAY_PUSH(listener->followed, followed));
    else
        tail_close(&followed.tail);
    buffer_free(&path);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool look(struct listener *listener, bool first, struct error *err)
{
    struct words names = {0};
    struct map known = {0};
    bool listed = os_folder_list(listener->folder, &names) ||
                  error_system(err, "Name the folder that you gave to `clrsight env -o`.",
                               "cannot look into %s", listener->folder);
    ARRAY_SORT(names, by_name);
    ARRAY_EACH (name, names) {
        uint64_t hash = text_hash(*name, strlen(*name));
        need(map_put(&known, hash, 1));
        if (!map_get(&listener->known, hash) && control_classify_name(*name) == NAME_OF_RECORDING)
            take_up(listener, *name, first);
    }
    map_free(&listener->known);
    listener->known = known;
    words_free(&names);
    return listed;
}

static bool follow_all(struct listener *listener)
{
    bool more = false;
    size_t kept = 0;
    ARRAY_EACH (followed, listener->followed) {
        more |= follow(listener, followed);
        if (followed->tail.ended)
            tail_close(&followed->tail);
        else
            listener->followed.items[kept++] = *followed;
    }
    listener->followed.count = kept;
    return more;
}

static bool listen_for(struct listener *listener, uint64_t duration_ns, struct error *err)
{
    struct os_wait interrupt = {.handle = os_take_interrupts()};
    uint64_t start_ns = os_monotonic_ns();
    os_allow_many_handles();
    if (!look(listener, true, err))
        return false;
    bool more = follow_all(listener);
    console_say("listening to %s; Ctrl+C ends this, not the recordings", listener->folder);
    if (listener->closed)
        console_say(
            "warning: %zu of its recordings are other users', and are not followed; root can",
            listener->closed);
    while (!interrupt.ready && (!duration_ns || os_monotonic_ns() - start_ns < duration_ns)) {
        os_wait_any(&interrupt, 1, more ? 0 : LOOK_EVERY_MS);
        if (!look(listener, false, err))
            return false;
        more = follow_all(listener);
        if (listener->write_failed)
            return error_set(err, NULL, "cannot write to stdout");
    }
    return true;
}

static int run(UNUSED const struct command *command, const struct arguments *arguments,
               struct error *err)
{
    if (arguments->operands.count != 1)
        return exit_code_of(error_usage(err, "Write: clrsight listen DIR", "name one folder"), err);
    struct listener listener = {arguments->operands.items[0], flags_find(arguments, "--log")};
    uint64_t duration_ns = 0;
    bool done = flags_duration(arguments, "--duration", &duration_ns, err) &&
                listen_for(&listener, duration_ns, err);
    ARRAY_EACH (followed, listener.followed)
        tail_close(&followed->tail);
    ARRAY_FREE(listener.followed);
    map_free(&listener.known);
    event_text_free(&listener.text);
    return exit_code_of(done, err);
}

const struct command listen_command = {
    .name = "listen",
    .summary = "Follow, live, the processes that `env` sends to a folder",
    .operands = "DIR [FLAGS]",
    .examples = "clrsight listen /var/lib/shop-profiles\n"
                "clrsight listen traces --log | grep assembly_load\n",
    .groups = {{"Flags", listen_flags}},
    .run = run,
};
