/* For the encoder: appends tags, numbers and text to its list. Out of memory, it sets `failed`. */
#ifndef AGENT_VALUES_WRITING_H
#define AGENT_VALUES_WRITING_H

#include "agent/values/encoder.h"

enum { HEAD_BYTES = 32 }; /* for a tag and what follows it at once */

bool encoder_grow(struct encoder *e, size_t size);

static ALWAYS_INLINE bool room(struct encoder *e, size_t size)
{
    return LIKELY(size <= (size_t)(e->end - e->next)) || encoder_grow(e, size);
}

static ALWAYS_INLINE void put_number(struct encoder *e, uint64_t number)
{
    if (room(e, VARINT_MAX_BYTES))
        e->next = store_varint(e->next, number);
}

static ALWAYS_INLINE uint8_t *store_bytes(uint8_t *to, const void *bytes, size_t size)
{
    if (size == 4)
        memcpy(to, bytes, 4);
    else if (size == 8)
        memcpy(to, bytes, 8);
    else
        memcpy(to, bytes, size);
    return to + size;
}

static ALWAYS_INLINE void put_bytes(struct encoder *e, const void *bytes, size_t size)
{
    if (room(e, size))
        e->next = store_bytes(e->next, bytes, size);
}

/* The usual values are written in one go: every store of a byte makes the compiler read the encoder
 * anew. */
static ALWAYS_INLINE void put_plain(struct encoder *e, const struct value_type *type,
                                    const uint8_t *at)
{
    size_t size = type->size;
    if (room(e, HEAD_BYTES + size))
        e->next = store_bytes(store_varint(e->next, type->id), at, size);
}

static ALWAYS_INLINE void put_flat(struct encoder *e, const struct value_type *type,
                                   const uint8_t *at, uint32_t depth)
{
    const struct value_field *field = type->fields.items;
    size_t left = depth > 1 ? type->fields.count : 0;
    if (!room(e, HEAD_BYTES + type->flat_bytes))
        return;
    uint8_t *to = store_varint(e->next, type->id);
    for (; left; left--, field++)
        to = store_bytes(to, at + field->offset, field->type->size);
    e->next = to;
}

static inline void put_unread(struct encoder *e, enum unread_reason reason,
                              const struct value_type *type)
{
    if (reason >= UNREAD_ADDRESS)
        e->flags |= VALUES_CUT;
    put_number(e, TAG_UNREAD);
    put_number(e, reason);
    put_number(e, type && type->id >= TAG_FIRST_DEFINED ? type->id : 0);
}

static ALWAYS_INLINE size_t bytes_left(const struct encoder *e)
{
    size_t used = (size_t)(e->next - e->bytes) - e->start;
    return e->options->max_bytes - MIN(used, e->options->max_bytes);
}

static ALWAYS_INLINE void put_units(struct encoder *e, const uint8_t *at, size_t count,
                                    size_t total)
{
    if (!room(e, HEAD_BYTES + 2 * count))
        return;
    *e->next = TAG_TEXT;
    uint8_t *head = e->next + 1, *to = store_varint(head, count << 2 | (count < total));
    if (UNLIKELY(count < total)) {
        e->flags |= VALUES_CUT;
        to = store_varint(to, total);
    }
    uint64_t all = 0;
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        uint64_t units;
        memcpy(&units, at + 2 * i, sizeof units);
        all |= units;
        units = (units | units >> 8) & UINT64_C(0x0000ffff0000ffff);
        memcpy(to + i, &(uint32_t){(uint32_t)(units | units >> 16)}, 4);
    }
    for (; i < count; i++) {
        uint16_t unit;
        memcpy(&unit, at + 2 * i, 2);
        all |= unit;
        to[i] = (uint8_t)unit;
    }
    e->next = to + count;
    if (UNLIKELY(all & UINT64_C(0xff80ff80ff80ff80))) {
        e->flags |= VALUES_WIDE;
        *head |= TEXT_WIDE;
        memcpy(to, at, 2 * count);
        e->next += count;
    }
}

#endif
