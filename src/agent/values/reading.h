/* For the encoder: reads the program's memory, directly, or through the kernel while in doubt. */
#ifndef AGENT_VALUES_READING_H
#define AGENT_VALUES_READING_H

#include "agent/values/encoder.h"

enum { COPIES_BYTES = IS_32_BIT ? 1 << 20 : 4 << 20 }; /* for each thread */

/* NULL if it cannot be read. It lasts until `copied` is set back. */
const uint8_t *encoder_copy(struct encoder *e, uintptr_t address, size_t size);
uintptr_t encoder_peek_word(struct encoder *e, uintptr_t address); /* or 0 */
bool encoder_is_method_table(struct encoder *e, uintptr_t table);

/* Requests it of the learner, and returns what stands for it meanwhile. */
const struct value_type *encoder_ask_for(struct encoder *e, clr_id class_id);

/* Once, since another thread may be writing it. */
static ALWAYS_INLINE uintptr_t load_word(const uint8_t *at)
{
    typedef uintptr_t loose_word __attribute__((aligned(1), may_alias));
    return *(const volatile loose_word *)at;
}

static ALWAYS_INLINE uint32_t load_count(const uint8_t *at)
{
    typedef int32_t loose_count __attribute__((aligned(1), may_alias));
    int32_t count = *(const volatile loose_count *)at;
    return count < 0 ? 0 : (uint32_t)count;
}

/* NULL if it cannot be read. */
static ALWAYS_INLINE const uint8_t *view(struct encoder *e, uintptr_t address, size_t size)
{
    return LIKELY(!e->doubt) ? (const uint8_t *)address : encoder_copy(e, address, size);
}

/* NULL if there is no object there. */
static ALWAYS_INLINE const struct value_type *type_of(struct encoder *e, uintptr_t object)
{
    clr_id class_id = LIKELY(!e->doubt) ? *(const clr_id *)object : encoder_peek_word(e, object);
    const struct value_type *type = types_find(e->types, class_id);
    if (LIKELY(type))
        return type;
    return !e->doubt || encoder_is_method_table(e, class_id) ? encoder_ask_for(e, class_id) : NULL;
}

#endif
