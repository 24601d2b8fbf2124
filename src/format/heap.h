/* The objects of a heap snapshot, in chunks of kind CHUNK_OBJECTS whose stream is the snapshot's.
 * Each chunk can be read alone. docs/format.md has the layout; format/snapshot.h has the rest.
 *
 *     struct heap_cursor cursor = {.from = payload, .word = snapshot_word(snapshot)};
 *     while (heap_next_object(&cursor, &object))
 *         while (heap_next_reference(&cursor, &reference))    (to the end, always)
 *             ...
 *     if (cursor.from.failed) ...
 */
#ifndef FORMAT_HEAP_H
#define FORMAT_HEAP_H

#include "base/buffer.h"
#include "base/reader.h"

/* The name of each type that the runtime makes for the locals of a runtime-async method. */
#define HEAP_SUSPENDED_CALL "System.Runtime.CompilerServices.Continuation (suspended call)"

/* What such a chunk has in place of a thread. */
enum heap_part { HEAP_PART_GRAPH = 0, HEAP_PART_CONTENTS = 1 };

enum { HEAP_HAS_GAP = 1, HEAP_HAS_LENGTH = 2, HEAP_HAS_NOTES = 4, HEAP_FLAG_BITS = 3 };
enum { HEAP_MAX_NOTES = 32 };

enum {
    HEAP_MAX_REFERENCE_BYTES = 2 * VARINT_MAX_BYTES,
    HEAP_MAX_OBJECT_BYTES = 5 * VARINT_MAX_BYTES + HEAP_MAX_NOTES,
};

/* Addresses ascend within a region. Dead objects of generations that were not collected are listed.
 */
struct heap_object {
    uint64_t address;
    uint64_t type;   /* 0 for more references of the object before, which is at `address` */
    uint64_t size;   /* as the runtime gives it; it takes up whole words */
    uint64_t length; /* of an array or a string */
    /* Of a string: 8 bytes of hash, keyed for each process. Else as its `heap_note_record`s say. */
    const uint8_t *notes;
    size_t note_bytes;
};

/* Never null. The target may be no listed object. */
struct heap_reference {
    uint64_t offset; /* of its slot, from the object's address; ascending */
    uint64_t target;
};

/* Starts zeroed at each chunk, but for `from` and `word`, which only a reader needs. */
struct heap_cursor {
    struct reader from;
    uint64_t word;         /* the size of a pointer in the process */
    uint64_t end;          /* of the last object */
    uint64_t slot, target; /* of its last reference; at first 0, and the object's own address */
};

static inline uint64_t heap_aligned(uint64_t size, uint64_t word)
{
    return (size + word - 1) & ~(word - 1);
}

/* The distance between two addresses in words, with the sign in the lowest bit. */
static inline uint64_t heap_distance(uint64_t from, uint64_t to)
{
    return to >= from ? (to - from) / sizeof(void *) * 2 : (from - to) / sizeof(void *) * 2 - 1;
}

static inline uint64_t heap_travel(const struct heap_cursor *cursor, uint64_t from,
                                   uint64_t distance)
{
    return from + ((distance >> 1) ^ -(distance & 1)) * cursor->word;
}

static inline void heap_enter(struct heap_cursor *cursor, const struct heap_object *object,
                              uint64_t word)
{
    cursor->end = object->address + heap_aligned(object->size, word);
    cursor->slot = 0;
    cursor->target = object->address;
}

/* The three encoders are for the heap of this process. They return the end of what they wrote. */
static ALWAYS_INLINE uint8_t *heap_put_object(struct heap_cursor *cursor, uint8_t *to,
                                              const struct heap_object *object)
{
    unsigned flags = (object->address != cursor->end ? HEAP_HAS_GAP : 0) |
                     (object->length ? HEAP_HAS_LENGTH : 0) |
                     (object->note_bytes ? HEAP_HAS_NOTES : 0);
    to = store_varint(to, object->type << HEAP_FLAG_BITS | flags);
    if (flags & HEAP_HAS_GAP)
        to = store_varint(to, heap_distance(cursor->end, object->address));
    to = store_varint(to, object->size);
    if (flags & HEAP_HAS_LENGTH)
        to = store_varint(to, object->length);
    if (flags & HEAP_HAS_NOTES) {
        to = store_varint(to, object->note_bytes);
        memcpy(to, object->notes, object->note_bytes);
        to += object->note_bytes;
    }
    heap_enter(cursor, object, sizeof(void *));
    return to;
}

static ALWAYS_INLINE uint8_t *heap_put_reference(struct heap_cursor *cursor, uint8_t *to,
                                                 struct heap_reference reference)
{
    to = store_varint(to, (reference.offset - cursor->slot) / sizeof(void *));
    to = store_varint(to, heap_distance(cursor->target, reference.target));
    cursor->slot = reference.offset;
    cursor->target = reference.target;
    return to;
}

static inline uint8_t *heap_put_end_of_references(uint8_t *to)
{
    *to = 0;
    return to + 1;
}

/* Like objects lie together, so here a branch on the length is well predicted, and what follows
 * need not wait for the byte. */
static ALWAYS_INLINE uint64_t heap_next_number(struct reader *from)
{
    if (!from->left || *from->next >= 0x80)
        return reader_varint(from);
    from->left--;
    return *from->next++;
}

/* False at the end of the chunk, or with `from.failed`. */
static ALWAYS_INLINE bool heap_next_object(struct heap_cursor *cursor, struct heap_object *object)
{
    struct reader *from = &cursor->from;
    if (!from->left)
        return false;
    uint64_t head = heap_next_number(from);
    object->type = head >> HEAP_FLAG_BITS;
    object->address = head & HEAP_HAS_GAP ? heap_travel(cursor, cursor->end, heap_next_number(from))
                                          : cursor->end;
    object->size = heap_next_number(from);
    object->length = head & HEAP_HAS_LENGTH ? heap_next_number(from) : 0;
    object->note_bytes = head & HEAP_HAS_NOTES ? (size_t)heap_next_number(from) : 0;
    object->notes = object->note_bytes ? reader_take(from, object->note_bytes) : NULL;
    heap_enter(cursor, object, cursor->word);
    return !from->failed;
}

/* False after the object's last, or with `from.failed`. */
static ALWAYS_INLINE bool heap_next_reference(struct heap_cursor *cursor,
                                              struct heap_reference *reference)
{
    uint64_t words = heap_next_number(&cursor->from);
    if (!words)
        return false;
    reference->offset = cursor->slot += words * cursor->word;
    reference->target = cursor->target =
        heap_travel(cursor, cursor->target, heap_next_number(&cursor->from));
    return !cursor->from.failed;
}

/* HEAP_PART_CONTENTS: stretches of the program's memory. An object may span several, and chunks. */
struct heap_stretch {
    uint64_t address, size;
    const uint8_t *bytes;
};

static inline uint8_t *heap_put_stretch(uint8_t *to, struct heap_stretch stretch)
{
    to = store_varint(store_varint(to, stretch.address), stretch.size);
    memcpy(to, stretch.bytes, (size_t)stretch.size);
    return to + stretch.size;
}

/* False at the end of the chunk, or with `from->failed`. */
static inline bool heap_next_stretch(struct reader *from, struct heap_stretch *stretch)
{
    if (!from->left)
        return false;
    stretch->address = reader_varint(from);
    stretch->size = reader_varint(from);
    stretch->bytes = reader_take(from, stretch->size);
    return !from->failed;
}

#endif
