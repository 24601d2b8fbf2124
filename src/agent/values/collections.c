/* Encodes arrays, lists and dictionaries, and hides the values whose keys name a secret. */
#include "agent/values/reading.h"
#include "agent/values/secrets.h"
#include "agent/values/shapes.h"
#include "agent/values/writing.h"

static size_t items_allowed(const struct encoder *e, size_t total, size_t item_bytes)
{
    size_t count = MIN(total, e->options->max_items[e->inside > 0]);
    return MIN(count, bytes_left(e) / MAX(item_bytes, 1));
}

void put_items(struct encoder *e, const struct value_type *type, uintptr_t items, size_t total,
               const uint8_t *lengths, uint32_t depth)
{
    const struct value_type *item = type->item;
    size_t count = items_allowed(e, total, item->size);
    const uint8_t *at = count ? view(e, items, count * item->size) : NULL;
    if (count && !at) {
        put_unread(e, UNREAD_ADDRESS, type);
        return;
    }
    put_number(e, type->id);
    for (size_t i = 0; i < (lengths ? type->rank : 1); i++)
        put_number(e, lengths ? load_count(lengths + 4 * i) : total);
    put_number(e, count);
    if (count < total)
        e->flags |= VALUES_CUT;
    e->inside++;
    if (item->shape == SHAPE_PLAIN && count)
        put_bytes(e, at, count * item->size);
    for (size_t i = 0; item->shape != SHAPE_PLAIN && i < count; i++)
        put_value(e, item, at + i * item->size, depth);
    e->inside--;
}

/* The array behind a collection. Its count may be of an older or a newer array than this one. */
static const struct value_type *open_storage(struct encoder *e, const struct value_type *type,
                                             const uint8_t *at, uintptr_t *items, size_t *count)
{
    uintptr_t array = load_word(at + type->parts[PART_DATA].offset);
    const struct value_type *storage = array ? type_of(e, array) : NULL;
    const uint8_t *head =
        storage && storage->shape == SHAPE_ARRAY ? view(e, array, storage->size) : NULL;
    size_t used = load_count(at + type->parts[PART_COUNT].offset);
    *count = head ? MIN(used, load_count(head + OBJECT_LENGTH)) : 0;
    *items = head ? array + storage->size : 0;
    return head ? storage->item : array ? NULL : &unknown_type;
}

void put_list(struct encoder *e, const struct value_type *type, const uint8_t *at, uint32_t depth)
{
    uintptr_t items;
    size_t count;
    const struct value_type *item = open_storage(e, type, at, &items, &count);
    if (item && (!count || item->size == type->item->size))
        put_items(e, type, items, count, NULL, depth);
    else
        put_unread(e, UNREAD_TYPE, type);
}

/* Judges the string itself, since the caps may cut its copy short; a long one, by both ends. */
static bool is_secret_string(struct encoder *e, uintptr_t string)
{
    const uint8_t *length = view(e, string + OBJECT_LENGTH, 4);
    size_t total = length ? load_count(length) : 0, count = MIN(total, KEY_UNITS);
    const uint8_t *start = view(e, string + STRING_UNITS, 2 * count);
    if (!length || !start || is_secret_key(e->options, start, count))
        return true;
    if (count == total)
        return false;
    const uint8_t *end = view(e, string + STRING_UNITS + 2 * (total - count), 2 * count);
    return !end || is_secret_key(e->options, end, count);
}

void put_keyed(struct encoder *e, const struct value_field *key, const struct value_field *value,
               const uint8_t *at, uint32_t depth)
{
    size_t copied = e->copied;
    bool is_reference = key->type == &reference_type || key->type == &redacted_type;
    uintptr_t name = is_reference ? load_word(at + key->offset) : 0;
    const struct value_type *type = name ? type_of(e, name) : NULL;
    bool is_hidden = type && type->shape == SHAPE_STRING && is_secret_string(e, name);
    e->copied = copied;
    if (is_hidden)
        put_unread(e, UNREAD_REDACTED, NULL);
    else if (type == &unknown_type) /* it may be a string */
        put_unread(e, UNREAD_TYPE, NULL);
    else
        put_value(e, value->type, at + value->offset, depth);
}

static void put_entry(struct encoder *e, const struct value_type *entry, const uint8_t *at,
                      uint32_t depth)
{
    const struct value_field *key = &entry->parts[PART_KEY];
    put_number(e, 1);
    if (key->type)
        put_value(e, key->type, at + key->offset, depth);
    put_keyed(e, key, &entry->parts[PART_DATA], at, depth);
}

void put_hashed(struct encoder *e, const struct value_type *type, const uint8_t *at, uint32_t depth)
{
    enum { MAX_FREE_ENTRIES = 10000 }; /* that are stepped over */
    uintptr_t items;
    size_t used, free = load_count(at + type->parts[PART_FREE].offset);
    const struct value_type *entry = open_storage(e, type, at, &items, &used);
    if (!entry || (used && !entry->is_entry)) {
        put_unread(e, UNREAD_TYPE, type);
        return;
    }
    size_t total = used - MIN(free, used), wanted = items_allowed(e, total, entry->size), count = 0;
    size_t scanned = MIN(used, wanted + MIN(free, MAX_FREE_ENTRIES));
    const uint8_t *next = scanned ? view(e, items, scanned * entry->size) : NULL;
    put_number(e, type->id);
    put_number(e, total);
    e->inside++;
    for (size_t i = 0; next && i < scanned && count < wanted; i++, next += entry->size) {
        int32_t link;
        memcpy(&link, next + entry->parts[PART_COUNT].offset, sizeof link);
        if (link < -1) /* it is free */
            continue;
        put_entry(e, entry, next, depth);
        count++;
    }
    e->inside--;
    put_number(e, 0);
    if (count < total)
        e->flags |= VALUES_CUT;
}
