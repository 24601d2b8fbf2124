#include "format/writer.h"

#include "format/flight.h"

#include <errno.h>

enum {
    FLUSH_BYTES = 256 * 1024,
    CLOSING_BYTES = 16 * 1024,
};

/* The pair that was read closest together, since the thread can be put off between the two. */
static void read_both(enum tick_source source, uint64_t *monotonic_ns, uint64_t *ticks)
{
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = os_ticks(source), ns = os_monotonic_ns();
        uint64_t width = os_ticks(source) - before;
        if (width <= narrowest) {
            narrowest = width;
            *monotonic_ns = ns;
            *ticks = before + width / 2;
        }
    }
}

static void check_disk(struct writer *writer)
{
    uint64_t on_disk = writer->size - writer->pending.size;
    uint64_t room = os_output_room(&writer->output, on_disk, writer->min_free);
    writer->disk_limit = on_disk + MIN(room, UINT64_MAX - on_disk);
}

bool writer_open(struct writer *writer, const char *path, const struct options *options,
                 struct error *err)
{
    *writer = (struct writer){
        .max_size = options->max_size,
        .min_free = options->min_free,
        .tick_source = os_best_tick_source(),
        .first_unix_ns = os_unix_ns(),
    };
    read_both(writer->tick_source, &writer->first_monotonic_ns, &writer->first_ticks);
    if (!os_output_open(&writer->output, path, err))
        return false;
    check_disk(writer);
    if (!options->keep || flight_open(writer, options, err))
        return true;
    writer_close(writer);
    return false;
}

void writer_read_clock(struct writer *writer)
{
    uint64_t monotonic_ns = 0, ticks = 0;
    read_both(writer->tick_source, &monotonic_ns, &ticks);
    uint64_t elapsed_ns = MAX(monotonic_ns - writer->first_monotonic_ns, 1);
    double rate = (double)(ticks - writer->first_ticks) * NS_PER_SECOND / (double)elapsed_ns;
    writer->clock = (struct clock_reading){
        .unix_ns = writer->first_unix_ns + elapsed_ns,
        .ticks = ticks,
        .ticks_per_second = writer->tick_source == TICKS_CPU ? (uint64_t)rate : NS_PER_SECOND,
    };
}

static void append(struct writer *writer, struct chunk chunk, const struct buffer *payload,
                   uint64_t replaced_bytes)
{
    size_t header_bytes = CHUNK_HEADER_BYTES + (writer->size ? 0 : FILE_HEADER_BYTES);
    uint8_t *to =
        payload->failed ? NULL : buffer_extend(&writer->pending, header_bytes + payload->size);
    chunk.sequence = writer->sequence++; /* so a chunk that is lost here is missed by the reader */
    if (!to) {
        writer->pending.failed = false;
        return;
    }
    if (!writer->size)
        file_header_encode(to);
    chunk.written = writer->clock;
    chunk_seal(&chunk, payload);
    chunk_encode(&chunk, to + header_bytes - CHUNK_HEADER_BYTES);
    memcpy(to + header_bytes, payload->bytes, payload->size);
    writer->size += header_bytes + payload->size;
    if (writer->flight)
        flight_count(writer->flight, &chunk, payload->bytes, replaced_bytes);
    if (writer->observe)
        writer->observe(writer->observer, &chunk, payload->bytes);
    if (writer->flight)
        saver_see(&writer->flight->saver, writer, &chunk, payload->bytes);
    if (writer->pending.size >= FLUSH_BYTES)
        writer_flush(writer);
}

static void stop_at_max_size(struct writer *writer)
{
    static const struct record notice = {
        RECORD_NOTICE,
        .notice = {NOTICE_ALL, "the flight recorder stopped, since names and counts, which are "
                               "never evicted, had filled its file; raise --keep"}};
    writer->stopped = END_MAX_SIZE;
    if (writer->flight)
        writer_add_record(writer, 0, &notice);
}

static bool is_too_much(const struct writer *writer, uint32_t kind, uint64_t more)
{
    return writer->size + more > writer->max_size + flight_allowance(writer, kind, more);
}

bool writer_add_replacing(struct writer *writer, struct chunk chunk, const struct buffer *payload,
                          uint64_t replaced_bytes)
{
    uint64_t more = CHUNK_HEADER_BYTES + payload->size + CLOSING_BYTES;
    if (writer->flight && !writer->stopped && is_too_much(writer, chunk.kind, more)) {
        writer_flush(writer);
        flight_make_room(writer);
        check_disk(writer);
    }
    if (!writer->stopped && is_too_much(writer, chunk.kind, more))
        stop_at_max_size(writer);
    if (!writer->stopped && writer->size + more > writer->disk_limit)
        writer->stopped = END_DISK_FULL;
    writer->has_data |= !writer->stopped;
    if (!writer->stopped)
        append(writer, chunk, payload, replaced_bytes);
    return !writer->stopped;
}

bool writer_add(struct writer *writer, struct chunk chunk, const struct buffer *payload)
{
    return writer_add_replacing(writer, chunk, payload, 0);
}

void writer_add_record(struct writer *writer, uint64_t process, const struct record *record)
{
    struct buffer payload = {0};
    record_encode(record, &payload);
    writer_read_clock(writer);
    if (writer->flight)
        saver_see_record(&writer->flight->saver, process, record);
    if (!is_too_much(writer, CHUNK_DEFINITIONS, CHUNK_HEADER_BYTES + payload.size))
        append(writer, (struct chunk){.kind = CHUNK_DEFINITIONS, .process = process}, &payload, 0);
    else
        writer->sequence++;
    buffer_free(&payload);
}

bool writer_awaits_end(const struct writer *writer, uint64_t process)
{
    return writer->flight && saver_awaits(&writer->flight->saver, process);
}

void writer_end_in_copy(struct writer *writer, uint64_t process, struct process_end_record end)
{
    struct live_process *live = saver_awaits(&writer->flight->saver, process);
    if (live)
        live->end = end;
    writer_flush(writer);
}

void writer_tell(const struct writer *writer, const char *format, ...)
{
    if (!writer->tell)
        return;
    struct buffer news = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&news, format, args);
    va_end(args);
    writer->tell(writer->observer, buffer_text(&news));
    buffer_free(&news);
}

bool writer_is_over(const struct writer *writer)
{
    return writer->stopped || (writer->deadline_ns && os_monotonic_ns() >= writer->deadline_ns);
}

/* An older file is not given up for one that only says why there is nothing in it. */
static bool publish(struct writer *writer)
{
    const struct os_output *output = &writer->output;
    writer->kept_old_file =
        !writer->has_data && output->pending_path && os_path_exists(output->path);
    return writer->kept_old_file || os_output_publish(&writer->output);
}

static void write_pending(struct writer *writer)
{
    if (!writer->write_errno &&
        !(os_output_write(&writer->output, writer->pending.bytes, writer->pending.size) &&
          publish(writer))) {
        writer->write_errno = errno;
        writer->stopped = END_WRITE_FAILED;
    }
    buffer_clear(&writer->pending);
    os_output_uncache(&writer->output, writer->size, &writer->uncached);
}

void writer_flush(struct writer *writer)
{
    uint64_t written = writer->pending.size, size = writer->size;
    if (written)
        write_pending(writer);
    if (writer->flight && !writer->closing)
        flight_advance(writer, written);
    if (written || writer->size != size)
        check_disk(writer);
}

void writer_close(struct writer *writer)
{
    writer->closing = true;
    if (writer->size) {
        struct record end = {RECORD_RECORDING_END, .recording_end = {writer->stopped}};
        writer_add_record(writer, 0, &end);
        writer_flush(writer);
    }
    if (writer->flight)
        flight_close(writer);
    os_output_close(&writer->output);
    buffer_free(&writer->pending);
}
