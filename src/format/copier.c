#include "format/copier.h"

#include <errno.h>

enum { BLOCK_BYTES = 256 * 1024 };

static void fail(struct copier *copier, int error)
{
    if (!copier->error)
        copier->error = error;
}

void copier_open(struct copier *copier, const struct os_output *source, uint64_t min_free)
{
    *copier = (struct copier){source, FILE_HEADER_BYTES, .min_free = min_free};
    if (!os_output_open_beside(&copier->output, source))
        fail(copier, errno);
    file_header_add(&copier->pending);
    copier->size = FILE_HEADER_BYTES;
}

void copier_close(struct copier *copier)
{
    os_output_close(&copier->output);
    buffer_free(&copier->window);
    buffer_free(&copier->pending);
}

static const uint8_t *window_at(struct copier *copier, uint64_t offset, size_t size, size_t ahead)
{
    struct buffer *window = &copier->window;
    if (offset < copier->window_offset || offset + size > copier->window_offset + window->size) {
        buffer_clear(window);
        uint8_t *bytes = buffer_extend(window, MAX(size, ahead));
        window->size = bytes ? os_output_read(copier->source, offset, bytes, window->size) : 0;
        copier->window_offset = offset;
        if (window->size < size)
            return NULL;
    }
    return window->bytes + (offset - copier->window_offset);
}

static const uint8_t *read_chunk(struct copier *copier, uint64_t offset, size_t ahead,
                                 struct chunk *chunk)
{
    const uint8_t *header = window_at(copier, offset, CHUNK_HEADER_BYTES, ahead), *payload = NULL;
    if (header && chunk_decode(header, chunk))
        payload = window_at(copier, offset + CHUNK_HEADER_BYTES, chunk->size, ahead);
    if (!payload)
        fail(copier, copier->window.failed ? ENOMEM : EIO);
    return payload;
}

const uint8_t *copier_read_at(struct copier *copier, uint64_t offset, struct chunk *chunk)
{
    return read_chunk(copier, offset, 0, chunk);
}

const uint8_t *copier_read_next(struct copier *copier, struct chunk *chunk)
{
    const uint8_t *payload = read_chunk(copier, copier->offset, BLOCK_BYTES, chunk);
    if (!payload)
        return NULL;
    copier_expect(copier, chunk->sequence);
    copier->expected++;
    copier->offset += CHUNK_HEADER_BYTES + chunk->size;
    os_output_uncache(copier->source, copier->offset, &copier->source_uncached);
    return payload;
}

void copier_expect(struct copier *copier, uint32_t sequence)
{
    copier->sequence += sequence - copier->expected;
    copier->expected = sequence;
}

void copier_jump(struct copier *copier, uint64_t offset, uint32_t sequence)
{
    copier->offset = copier->source_uncached = offset;
    copier->expected = sequence;
    buffer_clear(&copier->window);
}

static void flush(struct copier *copier)
{
    struct buffer *pending = &copier->pending;
    if (pending->failed)
        fail(copier, ENOMEM);
    else if (os_output_room(&copier->output, copier->size - pending->size, copier->min_free) <
             pending->size)
        fail(copier, ENOSPC);
    if (!copier->error && !os_output_write(&copier->output, pending->bytes, pending->size))
        fail(copier, errno);
    buffer_clear(pending);
    os_output_uncache(&copier->output, copier->size, &copier->uncached);
}

void copier_put(struct copier *copier, struct chunk chunk, const uint8_t *payload)
{
    chunk.sequence = copier->sequence++;
    chunk_add(&copier->pending, &chunk, payload);
    copier->size += CHUNK_HEADER_BYTES + chunk.size;
    if (copier->pending.size >= BLOCK_BYTES)
        flush(copier);
}

void copier_put_new(struct copier *copier, struct chunk chunk, const struct buffer *payload)
{
    if (payload->failed) {
        fail(copier, ENOMEM);
        return;
    }
    chunk_seal(&chunk, payload);
    copier_put(copier, chunk, payload->bytes);
}

void copier_put_record(struct copier *copier, struct chunk chunk, const struct record *record)
{
    struct buffer payload = {0};
    record_encode(record, &payload);
    copier_put_new(copier, chunk, &payload);
    buffer_free(&payload);
}

bool copier_publish(struct copier *copier, const char *path)
{
    flush(copier);
    if (!copier->error && !os_output_publish_as(&copier->output, path))
        fail(copier, errno);
    return !copier->error;
}
