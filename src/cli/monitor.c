#include "cli/monitor.h"

#include "base/need.h"
#include "base/text.h"
#include "base/units.h"
#include "os/terminal.h"
#include "output/console.h"
#include "report/epilogue.h"

static void log_event(struct monitor *monitor, const struct event *event)
{
    struct buffer line = {0};
    event_add_line(&monitor->recording, event, &monitor->text, &line);
    console_say("%s", buffer_text(&line));
    buffer_free(&line);
}

static void keep_annotation(void *context, UNUSED uint64_t process, const struct record *record)
{
    record_encode(record, &((struct monitor *)context)->annotations);
}

/* In one chunk, unless they are more than a chunk holds. */
static void write_annotations(struct monitor *monitor, uint64_t process)
{
    need(!monitor->annotations.failed);
    struct reader rest = reader_of(monitor->annotations.bytes, monitor->annotations.size);
    while (rest.left) {
        struct buffer part = {(uint8_t *)rest.next};
        struct record record;
        for (struct reader ahead = rest;
             record_decode(&ahead, &record) && ahead.next - part.bytes <= CHUNK_MAX_PAYLOAD;)
            rest = ahead;
        part.size = (size_t)(rest.next - part.bytes);
        writer_add(monitor->writer, (struct chunk){CHUNK_DEFINITIONS, .process = process}, &part);
    }
    buffer_clear(&monitor->annotations);
}

/* The answers follow the chunk that asked for them, so a recording has them wherever it ends. The
 * writer has done with a chunk when it shows it, and can take another. */
static void annotate(struct monitor *monitor, uint64_t process, struct reader records)
{
    monitor->annotating = true;
    for (struct record record; record_decode(&records, &record);)
        annotator_hear(&monitor->annotator, process, &record);
    write_annotations(monitor, process);
    monitor->annotating = false;
}

static void note_snapshots(struct monitor *monitor, struct reader records)
{
    for (struct record record; record_decode(&records, &record);) {
        if (record.kind != RECORD_SNAPSHOT)
            continue;
        struct buffer *line = record.snapshot.stream ? &monitor->snapshot : &monitor->no_snapshot;
        if (!record.snapshot.stream && line->size &&
            text_equal(buffer_text(line), record.snapshot.note))
            continue; /* it has been said */
        buffer_clear(line);
        if (record.snapshot.stream)
            snapshot_describe(&record.snapshot, line);
        else
            buffer_add_text(line, record.snapshot.note);
        if (!record.snapshot.stream && !monitor->needs_snapshot)
            console_say("warning: a snapshot was not taken: %s", buffer_text(line));
    }
}

static void observe(void *observer, const struct chunk *chunk, const uint8_t *payload)
{
    struct monitor *monitor = observer;
    recording_absorb(&monitor->recording, chunk, payload, 0);
    ARRAY_EACH (process, monitor->recording.processes) {
        for (size_t i = 0; i < (*process)->events.count && monitor->log; i++)
            log_event(monitor, &(*process)->events.items[i]);
    }
    recording_forget_events(&monitor->recording);
    if (chunk->kind == CHUNK_DEFINITIONS && !monitor->annotating) {
        note_snapshots(monitor, reader_of(payload, chunk->size));
        annotate(monitor, chunk->process, reader_of(payload, chunk->size));
    }
}

static void tell(UNUSED void *observer, const char *news)
{
    console_say("%s", news);
}

void monitor_attach(struct monitor *monitor, struct writer *writer, bool log)
{
    *monitor = (struct monitor){
        .log = log, .writer = writer, .annotator = {FILES_OF_PROCESS, keep_annotation, monitor}};
    monitor->to_file = writer->output.path != NULL;
    writer->observe = observe;
    writer->tell = tell;
    writer->observer = monitor;
}

static void say_what_next(const struct recording *recording, const char *path)
{
    static const char *const probes[] = {"wall",       "cpu",     "alloc", "locks",
                                         "exceptions", "dispose", "events"};
    const struct process *process = recording->processes.items[0];
    size_t first = 0;
    while (first + 1 < COUNT_OF(probes) && !process_has_probe(process, probes[first]))
        first++;
    bool of_startup = !process->attached && (strstr(process->options, "--startup") ||
                                             strstr(process->options, "--until="));
    const char *view = process_has_probe(process, "heap") ? "heap types"
                       : process->tracing                 ? "calls"
                       : of_startup                       ? "startup"
                                                          : probes[first];
    struct buffer quoted = {0};
    buffer_add_text(&quoted, path[0] == '-' ? "./" : "");
    os_add_shell_word(&quoted, path);
    console_say("next: clrsight %s %s", view, buffer_text(&quoted));
    if (process->tracing == TRACING_CALLS)
        console_say("  or: clrsight trace %s", buffer_text(&quoted));
    buffer_free(&quoted);
}

void monitor_sum_up(struct monitor *monitor, const struct writer *writer, const char *path,
                    bool quiet)
{
    struct recording *recording = &monitor->recording;
    struct caveats caveats = {0};
    bool to_stdout = text_equal(path, "-");
    if (writer->write_errno)
        caveats_lack(&caveats, "the recording was cut short: cannot write %s: %s",
                     to_stdout ? "to stdout" : path, strerror(writer->write_errno));
    caveats_of_recording(&caveats, recording, &SELECT_ALL, RESTS_ON_ALL);
    console_warn(&caveats);
    size_t count = recording->processes.count;
    if (writer->kept_old_file) {
        console_say("warning: nothing was recorded, so %s is as it was", path);
    } else if (!quiet && !writer->write_errno && count) {
        if (monitor->snapshot.size)
            console_say("%s", buffer_text(&monitor->snapshot));
        console_say("recorded %zu process%s to %s (%s%s%s)", count, count == 1 ? "" : "es",
                    to_stdout ? "stdout" : path, units_bytes(writer->size).text,
                    writer->has_evicted ? ", the newest part" : "",
                    caveats.partial ? ", incomplete" : "");
        if (monitor->to_file && !monitor->needs_snapshot)
            epilogue_print(path, writer->size);
        if (!to_stdout)
            say_what_next(recording, path);
    }
    caveats_free(&caveats);
}

void monitor_free(struct monitor *monitor)
{
    annotator_free(&monitor->annotator);
    buffer_free(&monitor->annotations);
    buffer_free(&monitor->snapshot);
    buffer_free(&monitor->no_snapshot);
    event_text_free(&monitor->text);
    recording_free(&monitor->recording);
}
