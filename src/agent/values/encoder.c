#include "agent/values/encoder.h"

#include "agent/values/reading.h"
#include "agent/values/shapes.h"
#include "agent/values/writing.h"
#include "base/unicode.h"
#include "os/memory.h"

/* A value that is not inside any other has the higher caps. */
static ALWAYS_INLINE void put_text(struct encoder *e, uintptr_t units, size_t total)
{
    size_t count = MIN(total, e->options->max_chars[e->inside > 0]);
    count = MIN(count, bytes_left(e));
    const uint8_t *at = view(e, units, 2 * count);
    if (at)
        put_units(e, at, count, total);
    else
        put_unread(e, UNREAD_ADDRESS, NULL);
}

/* Where the recording gives the type, the value needs no tag. */
static ALWAYS_INLINE void put_member(struct encoder *e, const struct value_type *type,
                                     const uint8_t *at, uint32_t depth)
{
    if (type->shape == SHAPE_PLAIN)
        put_bytes(e, at, type->size);
    else
        put_value(e, type, at, depth);
}

static void put_distant(struct encoder *e, const struct value_type *type, uintptr_t address,
                        uint32_t depth)
{
    size_t copied = e->copied;
    e->doubt++;
    const uint8_t *at = address ? encoder_copy(e, address, type->size) : NULL;
    if (at)
        put_value(e, type, at, depth);
    else if (address)
        put_unread(e, UNREAD_ADDRESS, type);
    else
        put_number(e, TAG_NULL);
    e->doubt--;
    e->copied = copied;
}

static bool is_open(struct encoder *e, uint64_t address)
{
    for (uint32_t i = 1; i < e->nesting; i++) {
        if (e->path[i] == address)
            return true;
    }
    e->path[e->nesting] = address;
    return false;
}

static void put_pointer(struct encoder *e, const struct value_type *type, uintptr_t address,
                        uint32_t depth)
{
    struct value_type inner = {.size = type->size, SHAPE_POINTER, .rank = type->rank - 1};
    inner.item = type->item;
    const struct value_type *target = inner.rank ? &inner : type->item;
    put_number(e, !address ? TAG_NULL : target ? TAG_POINTER : TAG_ADDRESS);
    if (address)
        put_bytes(e, &(uint64_t){address}, sizeof(uint64_t));
    if (!address || !target)
        return;
    if (e->options->no_pointers)
        put_unread(e, UNREAD_POINTER, target);
    /* With its type, since a struct's first field has the struct's own address. */
    else if (!inner.rank && target->shape == SHAPE_OBJECT &&
             is_open(e, address ^ (uint64_t)(uintptr_t)target << (IS_32_BIT ? 32 : 16)))
        put_unread(e, UNREAD_CYCLE, target);
    else
        put_distant(e, target, address, depth);
}

static ALWAYS_INLINE void put_fields(struct encoder *e, const struct value_type *type,
                                     const uint8_t *at, uint32_t depth)
{
    if (depth == 1 || type->flat_bytes) {
        put_flat(e, type, at, depth);
        return;
    }
    put_number(e, type->id);
    e->inside++;
    const struct value_field *field = type->fields.items;
    for (size_t left = type->fields.count; left; left--, field++) {
        if (UNLIKELY(field == type->keyed))
            put_keyed(e, type->key, field, at, depth - 1);
        else
            put_member(e, field->type, at + field->offset, depth - 1);
    }
    e->inside--;
}

static void put_object(struct encoder *e, uintptr_t object, uint32_t depth)
{
    size_t copied = e->copied;
    const struct value_type *type = type_of(e, object);
    uintptr_t start = type && !type->is_class ? object + sizeof(clr_id) : object;
    const uint8_t *at = type ? view(e, start, type->size) : NULL;
    if (!at)
        put_unread(e, UNREAD_ADDRESS, type);
    else if (type->shape == SHAPE_STRING)
        put_text(e, object + STRING_UNITS, load_count(at + OBJECT_LENGTH));
    else if (is_open(e, object))
        put_unread(e, UNREAD_CYCLE, type);
    else if (type->shape == SHAPE_OBJECT)
        put_fields(e, type, at, depth);
    else if (type->shape == SHAPE_ARRAY)
        put_items(e, type, object + type->size, load_count(at + OBJECT_LENGTH),
                  type->rank > 1 ? at + ARRAY_ITEMS : NULL, depth);
    else
        put_value(e, type, at, depth);
    e->copied = copied;
}

static void put_span(struct encoder *e, const struct value_type *type, const uint8_t *at,
                     uint32_t depth)
{
    uintptr_t items = load_word(at + type->parts[PART_DATA].offset);
    size_t count = load_count(at + type->parts[PART_COUNT].offset), copied = e->copied;
    e->doubt++;
    if (type->item->id == TAG_CHAR)
        put_text(e, items, count);
    else
        put_items(e, type, items, count, NULL, depth);
    e->doubt--;
    e->copied = copied;
}

static NOINLINE void put_rare(struct encoder *e, const struct value_type *type, const uint8_t *at,
                              uint32_t depth)
{
    const struct value_field *data = &type->parts[PART_DATA], *count = &type->parts[PART_COUNT];
    switch (type->shape) {
    case SHAPE_NULLABLE:
        if (at[count->offset])
            put_value(e, data->type, at + data->offset, depth);
        else
            put_number(e, TAG_NULL);
        break;
    case SHAPE_DATE_TIME_OFFSET:
        put_number(e, TAG_DATE_TIME_OFFSET);
        put_bytes(e, at + data->offset, 8);
        put_bytes(e, at + count->offset, 2);
        break;
    case SHAPE_INLINE_ARRAY:
        put_items(e, type, (uintptr_t)at, type->size / type->item->size, NULL, depth);
        break;
    case SHAPE_SPAN:
        put_span(e, type, at, depth);
        break;
    case SHAPE_LIST:
        put_list(e, type, at, depth);
        break;
    case SHAPE_HASHED:
        put_hashed(e, type, at, depth);
        break;
    case SHAPE_POINTER:
        put_pointer(e, type, load_word(at), depth);
        break;
    case SHAPE_BYREF:
        put_distant(e, type->item, load_word(at), depth);
        break;
    default:
        put_unread(e, type->shape == SHAPE_REDACTED ? UNREAD_REDACTED : UNREAD_TYPE, type);
    }
}

void put_value(struct encoder *e, const struct value_type *type, const uint8_t *at, uint32_t depth)
{
    uintptr_t object = type->shape == SHAPE_REFERENCE ? load_word(at) : 0;
    if (type->shape == SHAPE_PLAIN) {
        put_plain(e, type, at);
    } else if (type->shape == SHAPE_REFERENCE && !object) {
        put_number(e, TAG_NULL);
    } else if (UNLIKELY(e->nesting == VALUES_MAX_NESTING || !bytes_left(e) || e->failed)) {
        put_unread(e, UNREAD_SIZE, type);
    } else {
        e->path[++e->nesting] = 0;
        if (object)
            put_object(e, object, depth);
        else if (type->shape == SHAPE_OBJECT)
            put_fields(e, type, at, depth);
        else
            put_rare(e, type, at, depth);
        e->nesting--;
    }
}

void encoder_begin(struct encoder *e, uint32_t method)
{
    e->next = e->bytes;
    e->flags = (uint8_t)e->options->depth;
    e->incomplete = e->failed = false;
    put_number(e, 0); /* the flags */
    put_number(e, method);
}

static ALWAYS_INLINE void begin_value(struct encoder *e, uint32_t slot)
{
    put_number(e, slot);
    e->start = (size_t)(e->next - e->bytes);
}

/* Returns false if it is none of the kinds that have nothing within them. */
static ALWAYS_INLINE bool put_simple(struct encoder *e, const struct value_type *type,
                                     const uint8_t *at)
{
    if (type->shape == SHAPE_PLAIN) {
        put_plain(e, type, at);
        return true;
    }
    uintptr_t object = type->shape == SHAPE_REFERENCE ? load_word(at) : 0;
    if (object) {
        at = (const uint8_t *)object;
        type = types_find(e->types, *(const clr_id *)object);
        if (!type || !type->is_class)
            return false;
    }
    if (type->flat_bytes)
        put_flat(e, type, at, e->options->depth);
    else if (type->shape == SHAPE_STRING)
        put_text(e, object + STRING_UNITS, load_count(at + OBJECT_LENGTH));
    else
        return false;
    return true;
}

void encoder_add(struct encoder *e, uint32_t slot, const struct place_of_value *place)
{
    const struct value_type *type = place->type;
    begin_value(e, slot);
    if (place->class_id) {
        type = types_find(e->types, place->class_id);
        type = !type            ? encoder_ask_for(e, place->class_id)
               : type->is_class ? &reference_type
                                : type;
    }
    if (LIKELY(!place->stars && !place->by_ref)) {
        if (!put_simple(e, type, (const uint8_t *)place->address))
            put_value(e, type, (const uint8_t *)place->address, e->options->depth);
        return;
    }
    struct value_type pointer = {.size = sizeof(void *), SHAPE_POINTER, .rank = place->stars};
    pointer.item = type;
    type = place->stars ? &pointer : type;
    if (place->by_ref)
        put_distant(e, type, place->address, e->options->depth);
    else
        put_value(e, type, (const uint8_t *)place->address, e->options->depth);
}

void encoder_add_text(struct encoder *e, uint32_t slot, const char *text)
{
    struct buffer units = {0};
    while (*text) {
        uint32_t character = utf8_next(&text);
        if (character > 0xffff)
            buffer_add_fixed(&units, 0xd800 + ((character - 0x10000) >> 10), 2);
        buffer_add_fixed(&units, character > 0xffff ? 0xdc00 + character % 0x400 : character, 2);
    }
    begin_value(e, slot);
    put_units(e, units.bytes, units.size / 2, units.size / 2);
    e->failed |= units.failed;
    buffer_free(&units);
}

void encoder_free(struct encoder *e)
{
    free(e->bytes);
    if (e->copies)
        os_unmap(e->copies, COPIES_BYTES);
}
