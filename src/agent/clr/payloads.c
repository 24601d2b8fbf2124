#include "agent/clr/payloads.h"

static uintptr_t read_word(struct reader *data)
{
    return (uintptr_t)reader_fixed(data, sizeof(uintptr_t));
}

static void skip_name(struct reader *data)
{
    while (reader_fixed(data, 2))
        continue;
}

bool payload_allocation(struct reader data, bool tick, struct allocation_payload *out)
{
    reader_take(&data, tick ? 10 : 6);
    out->bytes = tick ? reader_fixed(&data, 8) : 0;
    out->type = read_word(&data);
    skip_name(&data);
    reader_take(&data, tick ? 4 : 0); /* which heap */
    out->object = read_word(&data);
    out->size = reader_fixed(&data, 8);
    return !data.failed;
}

struct contention_payload payload_contention(struct reader data)
{
    struct contention_payload payload;
    reader_take(&data, 3); /* flags, and which runtime */
    payload.lock = read_word(&data);
    payload.object = read_word(&data);
    payload.holder = reader_fixed(&data, 8);
    return payload;
}

struct payload_list payload_list(struct reader data)
{
    reader_take(&data, 4); /* its number among the events of this kind */
    uint32_t count = (uint32_t)reader_fixed(&data, 4);
    reader_take(&data, 2);
    return (struct payload_list){data, count};
}

static bool has_next(struct payload_list *list, size_t item_bytes)
{
    list->items.failed |= list->items.left != (uint64_t)list->left * item_bytes;
    return !list->items.failed && list->left && list->left--;
}

bool payload_next_root(struct payload_list *list, struct root_payload *out)
{
    if (!has_next(list, 2 * sizeof(uintptr_t) + 5))
        return false;
    out->object = read_word(&list->items);
    out->place = reader_byte(&list->items);
    out->flags = (uint32_t)reader_fixed(&list->items, 4);
    out->id = read_word(&list->items);
    return !list->items.failed;
}

bool payload_next_dependent(struct payload_list *list, struct dependent_payload *out)
{
    if (!has_next(list, 3 * sizeof(uintptr_t)))
        return false;
    out->key = read_word(&list->items);
    out->value = read_word(&list->items);
    read_word(&list->items); /* the handle */
    return !list->items.failed;
}

/* In one piece, since a GC waits for millions of these. */
bool payload_next_move(struct payload_list *list, struct move_payload *out)
{
    const uint8_t *bytes =
        has_next(list, sizeof *out) ? reader_take(&list->items, sizeof *out) : NULL;
    if (bytes)
        memcpy(out, bytes, sizeof *out);
    return bytes;
}

bool payload_class(struct reader metadata, struct event_class *out)
{
    reader_take(&metadata, 4); /* the id */
    skip_name(&metadata);
    out->keywords = reader_fixed(&metadata, 8);
    reader_take(&metadata, 4); /* the version */
    out->level = (uint32_t)reader_fixed(&metadata, 4);
    return !metadata.failed;
}
