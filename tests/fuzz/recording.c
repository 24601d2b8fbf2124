/* Changes chunks and then mends their checksums, so that the decoders and the views get the damage.
 */
#include "base/crc32c.h"
#include "base/need.h"
#include "recordings.h"

#include <unistd.h>

void draft_add_chunk(struct draft *draft, struct chunk chunk)
{
    if (!draft->file.size)
        file_header_encode(buffer_extend(&draft->file, FILE_HEADER_BYTES));
    chunk.sequence = draft->sequence++;
    chunk.size = (uint32_t)draft->payload.size;
    chunk.checksum = crc32c(buffer_text(&draft->payload), chunk.size);
    chunk_encode(&chunk, buffer_extend(&draft->file, CHUNK_HEADER_BYTES));
    buffer_add(&draft->file, draft->payload.bytes, chunk.size);
    buffer_clear(&draft->payload);
}

void draft_free(struct draft *draft)
{
    buffer_free(&draft->file);
    buffer_free(&draft->payload);
}

/* Nearly all of a payload is varints, and text reads as such too. One of the first is replaced. */
static void add_with_wild_number(struct reader from, size_t among, struct buffer *out)
{
    const uint8_t *start = from.next, *end = start + from.left;
    for (uint32_t skipped = fuzz_below(among); skipped; skipped--)
        reader_varint(&from);
    buffer_add(out, start, (size_t)(from.next - start));
    reader_varint(&from);
    buffer_add_varint(out, fuzz_wild_number());
    buffer_add(out, from.next, (size_t)(end - from.next));
}

/* Changed bytes mostly spoil the rest of a chunk. These records stay readable. */
static void add_changed_records(struct reader from, struct buffer *out)
{
    struct buffer fields = {0};
    for (uint32_t rarity = fuzz_below(4) ? 12 : 2; from.left;) {
        uint64_t kind = reader_varint(&from), size = reader_varint(&from);
        const uint8_t *bytes = reader_take(&from, size);
        uint32_t change = fuzz_below(rarity * 8);
        if (!bytes)
            break;
        buffer_clear(&fields);
        if (change < 6)
            add_with_wild_number(reader_of(bytes, size), MIN(size, 13), &fields);
        else
            buffer_add(&fields, bytes, size);
        for (int copies = change == 6 ? 0 : change == 7 ? 2 : 1; copies; copies--) {
            buffer_add_varint(out, kind);
            buffer_add_varint(out, fields.size);
            buffer_add(out, fields.bytes, fields.size);
        }
    }
    buffer_free(&fields);
}

static void add_changed_chunk(struct draft *draft, struct chunk chunk, struct reader payload)
{
    bool has_records =
        chunk.kind != CHUNK_CALLS && chunk.kind != CHUNK_TREE && chunk.kind != CHUNK_OBJECTS;
    uint64_t *numbers[] = {&chunk.process, &chunk.written.ticks, &chunk.written.unix_ns,
                           &chunk.written.ticks_per_second};
    uint32_t how = fuzz_below(16);
    if (how == 0)
        *PICK(numbers) = fuzz_wild_number();
    else if (how == 1)
        *(fuzz_below(2) ? &chunk.kind : &chunk.stream) = fuzz_below(12);
    else if (how == 2)
        draft->sequence++;

    if (how < 3) {
        buffer_add(&draft->payload, payload.next, payload.left);
    } else if (how < 6) {
        struct buffer mutated = fuzz_mutate(payload.next, payload.left);
        buffer_add(&draft->payload, mutated.bytes, MIN(mutated.size, CHUNK_MAX_PAYLOAD));
        buffer_free(&mutated);
    } else if (has_records) {
        add_changed_records(payload, &draft->payload);
    } else {
        add_with_wild_number(payload, fuzz_below(3) ? payload.left : 8, &draft->payload);
    }
    draft_add_chunk(draft, chunk);
}

static void spoil(const struct buffer *file, struct draft *draft)
{
    static const uint32_t rarities[] = {2, 4, 10, 40};
    uint32_t rarity = PICK(rarities);
    struct reader from = reader_for(file);
    reader_take(&from, FILE_HEADER_BYTES);
    struct chunk chunk;
    for (const uint8_t *header, *payload; (header = reader_take(&from, CHUNK_HEADER_BYTES)) &&
                                          chunk_decode(header, &chunk) &&
                                          (payload = reader_take(&from, chunk.size));) {
        if (fuzz_below(rarity)) {
            buffer_add(&draft->payload, payload, chunk.size);
            draft_add_chunk(draft, chunk);
        } else {
            add_changed_chunk(draft, chunk, reader_of(payload, chunk.size));
        }
    }
    if (!fuzz_below(20) && draft->file.bytes)
        draft->file.bytes[fuzz_below(fuzz_below(4) ? draft->file.size : FILE_HEADER_BYTES)] ^= 0x41;
    if (!fuzz_below(20))
        draft->file.size = fuzz_below(draft->file.size);
}

bool spoil_and_ask(const struct buffer *file, bool of_heap, size_t questions)
{
    struct draft draft = {0};
    struct recording recording = {0};
    struct error err = {0};
    spoil(file, &draft);
    fuzz_save(FUZZ_RECORDING, &draft.file);
    bool opened = recording_open(&recording, FUZZ_RECORDING, &err), answered = false;
    EXPECT(opened || *err.message);
    for (size_t i = 0; opened && i < questions; i++)
        answered |= of_heap ? ask_of_the_heap(&recording) : ask_anything(&recording);
    if (!of_heap && !fuzz_below(4))
        follow(&draft.file);
    recording_free(&recording);
    draft_free(&draft);
    unlink(FUZZ_RECORDING);
    return answered;
}

bool fuzz_recording(const struct words *samples)
{
    struct buffer file = {0};
    need(samples->count &&
         os_read_file(samples->items[fuzz_below(samples->count)], SIZE_MAX, &file));
    bool answered = spoil_and_ask(&file, false, 16);
    buffer_free(&file);
    return answered;
}
