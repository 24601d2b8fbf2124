#include "export/feed.h"

#include "base/need.h"
#include "base/text.h"
#include "export/value_blob.h"
#include "format/calls.h"
#include "model/caveats.h"
#include "model/methods.h"

struct feed_stream {
    ARRAY(const char *) signatures; /* of the open frames */
    uint64_t calls, unlisted;
    uint32_t detail_code;
    struct detail_pieces pieces;
    struct buffer detail;
};

#define ADD(feed, ...) \
    add_numbers(feed, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void add_numbers(struct feed *feed, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_add_varint(&feed->out, numbers[i]);
}

static void add_text(struct feed *feed, const char *text)
{
    ADD(feed, strlen(text));
    buffer_add_text(&feed->out, text);
}

static void begin_batch(struct feed *feed, struct clock_reading clock)
{
    feed->batch = feed->out.size;
    buffer_add_fixed(&feed->out, 0, 4);
    ADD(feed, FEED_VERSION, clock.unix_ns, clock.ticks, clock.ticks_per_second);
}

static void end_batch(struct feed *feed)
{
    need(!feed->out.failed && !feed->blob.failed);
    store_fixed(feed->out.bytes + feed->batch, feed->out.size - feed->batch - 4, 4);
}

static struct process *subject(const struct feed *feed)
{
    return feed->recording->processes.items[0];
}

static const struct listed_method *listed_of_id(const struct feed *feed, uint64_t id)
{
    uint64_t place = map_get(&subject(feed)->method_ids, id);
    const struct listed_method *listed = place ? &feed->recording->listed.items[place - 1] : NULL;
    return listed && listed->name ? listed : NULL;
}

static void add_method(struct feed *feed, uint64_t id, unsigned flags, uint32_t row,
                       const char *type, const char *name, const struct module *module)
{
    ADD(feed, FEED_METHOD, id, flags, row);
    add_text(feed, type);
    add_text(feed, name);
    add_text(feed, !module ? "" : *module->path ? module->path : module->name);
}

static void tell_transition(struct feed *feed, uint64_t id)
{
    struct transition_record found = {.type = "", .name = ""};
    ARRAY_EACH (transition, subject(feed)->transitions)
        found = transition->id == id ? *transition : found;
    add_method(feed, id,
               !found.id       ? 0
               : found.inbound ? FEED_FROM_NATIVE
                               : FEED_TO_NATIVE,
               0, found.type, found.name,
               process_module(feed->recording, subject(feed), found.module));
}

/* Defines it if that is due. Returns its signature. */
static const char *tell_method(struct feed *feed, uint64_t id)
{
    uint64_t told = map_get(&feed->told_methods, id);
    if (told)
        return (const char *)(uintptr_t)told;
    const struct listed_method *listed = listed_of_id(feed, id);
    const char *signature = listed ? listed->signature : "";
    need(map_put(&feed->told_methods, id, (uintptr_t)signature));
    if (listed)
        add_method(
            feed, id,
            (text_starts(signature + strcspn(signature, "("), "()") ? FEED_NO_PARAMETERS : 0) |
                (signature_is_void(signature) ? FEED_VOID : 0),
            listed->row, method_type_name(feed->recording, listed), listed->name, listed->module);
    else
        tell_transition(feed, id);
    return signature;
}

static void tell_types(struct feed *feed)
{
    ARRAY_EACH (value, feed->values.values) {
        const struct recorded_type *type = value->type;
        uint64_t tag = type ? (uint64_t)(type - feed->values.schema->types.items) : 0;
        if (!type || type->form != FORM_OBJECT || map_get(&feed->told_types, tag))
            continue;
        need(map_put(&feed->told_types, tag, 1));
        ADD(feed, FEED_TYPE, tag, type->members.count);
        ARRAY_EACH (member, type->members)
            add_text(feed, member->name);
    }
}

static void add_values(struct feed *feed, enum feed_item item, const char *signature)
{
    buffer_clear(&feed->blob);
    if (item == FEED_ARGUMENTS)
        value_blob_of_arguments(&feed->values, signature, &feed->blob);
    else if (!value_blob_of_result(&feed->values, signature, &feed->blob))
        return;
    tell_types(feed);
    ADD(feed, item, feed->blob.size);
    buffer_add(&feed->out, feed->blob.bytes, feed->blob.size);
}

static void take_detail(struct feed *feed, struct feed_stream *stream, const struct step *step,
                        const struct reader *from)
{
    if (step->code != STEP_MORE)
        stream->detail_code = step->code;
    bool at_exit = stream->detail_code == STEP_RESULTS;
    stream->pieces.bytes = &stream->detail;
    if ((!at_exit && stream->detail_code != STEP_ARGUMENTS) ||
        !calls_add_piece(&stream->pieces, step, from) || stream->pieces.missing)
        return;
    call_values_clear(&feed->values, &subject(feed)->values);
    if (call_values_add(&feed->values, reader_of(stream->detail.bytes, stream->detail.size),
                        at_exit))
        add_values(feed, at_exit ? FEED_RESULT : FEED_ARGUMENTS, ARRAY_LAST(stream->signatures));
}

static struct feed_stream *stream_of(struct feed *feed, uint32_t number)
{
    if (!map_get(&feed->stream_places, number)) {
        need(ARRAY_EXTEND(feed->streams, feed->streams.count + 1));
        need(map_put(&feed->stream_places, number, feed->streams.count));
    }
    return &feed->streams.items[map_get(&feed->stream_places, number) - 1];
}

static void add_calls(struct feed *feed, const struct chunk *chunk, struct reader from)
{
    struct feed_stream *stream = stream_of(feed, chunk->stream);
    struct calls_prologue prologue = {0};
    uint32_t ids[CALLS_MAX_LISTED];
    bool readable = calls_read_prologue(&from, &prologue, ids);
    ADD(feed, FEED_CALLS, chunk->thread, prologue.ticks);
    if (prologue.calls_before != stream->calls ||
        prologue.depth != stream->unlisted + stream->signatures.count) {
        ADD(feed, FEED_GAP);
        stream->signatures.count = 0;
        stream->calls = prologue.calls_before;
        stream->unlisted = prologue.depth;
    }
    uint64_t ticks = 0;
    for (struct step step; readable && calls_read_step(&from, &step);) {
        ticks += step.ticks;
        if (step.code >= STEP_FIRST_METHOD) {
            const char *signature = tell_method(feed, step.code);
            need(ARRAY_PUSH(stream->signatures, signature));
            stream->calls++;
            ADD(feed, FEED_ENTER, ticks, step.code);
            ticks = 0;
        } else if (step.code == STEP_STOP) {
            stream->signatures.count = 0;
            ADD(feed, FEED_STOP);
        } else if (!stream->signatures.count) {
            stream->unlisted -= step.code < STEP_FIRST_SIZED && stream->unlisted;
        } else if (step.code < STEP_FIRST_SIZED) {
            stream->signatures.count--;
            ADD(feed, FEED_LEAVE, ticks, step.code);
            ticks = 0;
        } else if (step.code != STEP_STALL) {
            take_detail(feed, stream, &step, &from);
        }
    }
    if (!readable || from.failed)
        ADD(feed, FEED_GAP);
}

static void add_warnings(struct feed *feed, bool as_closed)
{
    struct recording *recording = feed->recording;
    struct caveats caveats = {0};
    struct selection selection = SELECT_ALL;
    selection.only = subject(feed);
    bool closed = recording->closed;
    recording->closed |= as_closed;
    caveats_of_recording(&caveats, recording, &selection,
                         RESTS_ON(NOTICE_CALLS) | RESTS_ON(NOTICE_EXCEPTIONS));
    recording->closed = closed;
    if (subject(feed)->tracing != TRACING_CALLS || !process_has_probe(subject(feed), "exceptions"))
        caveats_warn(&caveats, "process %" PRIu64 " (%s) is recorded without %s",
                     subject(feed)->pid, subject(feed)->name,
                     subject(feed)->tracing != TRACING_CALLS ? "--calls" : "--exceptions");
    for (size_t i = 1; i < recording->processes.count; i++)
        caveats_warn(&caveats,
                     "%s was started too, and is not in this trace; -TargetProcess picks it",
                     recording->processes.items[i]->name);
    ADD(feed, FEED_WARNINGS, caveats.partial, caveats.warnings.count);
    ARRAY_EACH (warning, caveats.warnings)
        add_text(feed, *warning);
    caveats_free(&caveats);
}

static void add_record(struct feed *feed, const struct record *record)
{
    if (record->kind == RECORD_THREAD) {
        ADD(feed, FEED_THREAD, record->thread.thread, record->thread.os_id);
        add_text(feed, record->thread.name);
    } else if (record->kind == RECORD_REWRITE && listed_of_id(feed, record->rewrite.id)) {
        tell_method(feed, record->rewrite.id);
    } else if (record->kind == RECORD_THROW) {
        ADD(feed, FEED_THROW, record->thrown.thread, record->thrown.ticks);
        add_text(feed, record->thrown.type);
        add_text(feed, record->thrown.message);
    } else if (record->kind == RECORD_CATCH) {
        ADD(feed, FEED_CATCH, record->caught.thread, record->caught.ticks);
        add_text(feed, record->caught.type);
    } else if (record->kind == RECORD_EVENT && record->event.kind == EVENT_MARK) {
        add_warnings(feed, true);
        ADD(feed, FEED_MARK);
        add_text(feed, record->event.name);
    }
}

void feed_add_chunk(struct feed *feed, const struct chunk *chunk, const uint8_t *payload)
{
    if (!feed->recording->processes.count || chunk->process != subject(feed)->key)
        return;
    const struct process *process = subject(feed);
    struct reader from = reader_of(payload, chunk->size);
    begin_batch(feed, chunk->written);
    if (!feed->introduced) {
        ADD(feed, FEED_PROCESS, process->pid);
        add_text(feed, process->name);
        ADD(feed, process_has_probe(process, "values"));
        feed->introduced = true;
    }
    bool has_records = chunk->kind == CHUNK_DEFINITIONS || chunk->kind == CHUNK_EVENTS ||
                       chunk->kind == CHUNK_ACTIVITY;
    if (chunk->kind == CHUNK_CALLS)
        add_calls(feed, chunk, from);
    for (struct record record; has_records && record_decode(&from, &record);)
        add_record(feed, &record);
    end_batch(feed);
}

void feed_of_result(const struct call_values *call, struct buffer *out)
{
    struct feed feed = {.out = *out, .values = *call};
    begin_batch(&feed, (struct clock_reading){0});
    add_values(&feed, FEED_RESULT, "");
    end_batch(&feed);
    *out = feed.out;
    map_free(&feed.told_types);
    buffer_free(&feed.blob);
}

void feed_end(struct feed *feed)
{
    const struct process *process = subject(feed);
    begin_batch(feed, process->clock);
    add_warnings(feed, process->end.reason);
    ADD(feed, FEED_END, process->end.reason);
    end_batch(feed);
}

void feed_free(struct feed *feed)
{
    ARRAY_EACH (stream, feed->streams) {
        ARRAY_FREE(stream->signatures);
        buffer_free(&stream->detail);
    }
    ARRAY_FREE(feed->streams);
    map_free(&feed->stream_places);
    map_free(&feed->told_methods);
    map_free(&feed->told_types);
    call_values_free(&feed->values);
    buffer_free(&feed->blob);
    buffer_free(&feed->out);
}
