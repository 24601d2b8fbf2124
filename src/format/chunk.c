#include "format/chunk.h"

#include "base/crc32c.h"
#include "base/reader.h"

void file_header_encode(uint8_t to[FILE_HEADER_BYTES])
{
    store_fixed(to, load_fixed((const uint8_t *)FILE_MAGIC, 8), 8);
    store_fixed(to + 8, FORMAT_VERSION, 4);
    store_fixed(to + 12, crc32c(to, 12), 4);
}

uint32_t file_header_version(const uint8_t from[FILE_HEADER_BYTES])
{
    return load_fixed(from + 12, 4) == crc32c(from, 12) ? (uint32_t)load_fixed(from + 8, 4) : 0;
}

void chunk_encode(const struct chunk *chunk, uint8_t to[CHUNK_HEADER_BYTES])
{
    store_fixed(to, load_fixed((const uint8_t *)CHUNK_MAGIC, 4), 4);
    store_fixed(to + 8, chunk->size, 4);
    store_fixed(to + 12, chunk->checksum, 4);
    store_fixed(to + 16, chunk->kind, 4);
    store_fixed(to + 20, chunk->thread, 4);
    store_fixed(to + 24, chunk->stream, 4);
    store_fixed(to + 28, chunk->sequence, 4);
    store_fixed(to + 32, chunk->process, 8);
    store_fixed(to + 40, chunk->written.unix_ns, 8);
    store_fixed(to + 48, chunk->written.ticks, 8);
    store_fixed(to + 56, chunk->written.ticks_per_second, 8);
    store_fixed(to + 4, crc32c(to + 8, CHUNK_HEADER_BYTES - 8), 4);
}

void chunk_seal(struct chunk *chunk, const struct buffer *payload)
{
    chunk->size = (uint32_t)payload->size;
    chunk->checksum = crc32c(payload->bytes, payload->size);
}

void file_header_add(struct buffer *out)
{
    uint8_t header[FILE_HEADER_BYTES];
    file_header_encode(header);
    buffer_add(out, header, sizeof header);
}

void chunk_add(struct buffer *out, const struct chunk *chunk, const uint8_t *payload)
{
    uint8_t header[CHUNK_HEADER_BYTES];
    chunk_encode(chunk, header);
    buffer_add(out, header, sizeof header);
    buffer_add(out, payload, chunk->size);
}

bool chunk_decode(const uint8_t from[CHUNK_HEADER_BYTES], struct chunk *chunk)
{
    if (memcmp(from, CHUNK_MAGIC, 4) != 0 ||
        load_fixed(from + 4, 4) != crc32c(from + 8, CHUNK_HEADER_BYTES - 8))
        return false;
    *chunk = (struct chunk){
        .size = (uint32_t)load_fixed(from + 8, 4),
        .checksum = (uint32_t)load_fixed(from + 12, 4),
        .kind = (uint32_t)load_fixed(from + 16, 4),
        .thread = (uint32_t)load_fixed(from + 20, 4),
        .stream = (uint32_t)load_fixed(from + 24, 4),
        .sequence = (uint32_t)load_fixed(from + 28, 4),
        .process = load_fixed(from + 32, 8),
        .written = {load_fixed(from + 40, 8), load_fixed(from + 48, 8), load_fixed(from + 56, 8)},
    };
    return chunk->size <= CHUNK_MAX_PAYLOAD && chunk->written.ticks_per_second >= 1000;
}
