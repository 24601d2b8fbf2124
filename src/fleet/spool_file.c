#include "fleet/spool_file.h"

#include "base/crc32c.h"
#include "base/need.h"
#include "base/text.h"

#include <stdio.h>

#define MAGIC "clrsight spool 1"

enum { CHECK_BYTES = 4 };

static void add_checked(struct buffer *out, const struct buffer *part)
{
    need(!part->failed);
    buffer_add_varint(out, part->size);
    buffer_add_fixed(out, crc32c(part->bytes, part->size), CHECK_BYTES);
    if (part->size)
        buffer_add(out, part->bytes, part->size);
}

static struct reader take_checked(struct reader *from)
{
    uint64_t size = reader_varint(from), check = reader_fixed(from, CHECK_BYTES);
    const uint8_t *bytes = reader_take(from, size);
    bool whole = !from->failed && crc32c(bytes, (size_t)size) == check;
    return whole ? reader_of(bytes, (size_t)size) : (struct reader){.failed = true};
}

void spool_file_add_labels(struct buffer *out, const struct labels *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        buffer_printf(out, "%s=%s", labels->items[i].key, labels->items[i].value);
        buffer_add_byte(out, 0);
    }
}

void spool_file_encode(const struct loss *head, const struct buffer *body, struct buffer *out)
{
    struct buffer part = {0};
    buffer_add_string(&part, MAGIC);
    buffer_add_string(&part, head->id);
    buffer_add_varint(&part, head->from_unix_ns);
    buffer_add_varint(&part, head->to_unix_ns);
    buffer_add_varint(&part, head->parcels);
    buffer_add_string(&part, head->why);
    spool_file_add_labels(&part, &head->labels);
    add_checked(out, &part);
    add_checked(out, body);
    need(!out->failed);
    buffer_free(&part);
}

static bool decode_head(struct reader from, struct spooled *item)
{
    struct loss *loss = &item->loss;
    const char *magic = reader_string(&from), *id = reader_string(&from);
    loss->from_unix_ns = reader_varint(&from);
    loss->to_unix_ns = reader_varint(&from);
    loss->parcels = reader_varint(&from);
    const char *why = reader_string(&from);
    if (from.failed || !text_equal(magic, MAGIC))
        return false;
    snprintf(loss->id, sizeof loss->id, "%s", id);
    snprintf(item->why, sizeof item->why, "%s", why);
    while (from.left) {
        const char *label = reader_string(&from);
        if (from.failed || !labels_add(&loss->labels, label, &(struct error){0}))
            return false;
    }
    return labels_value(&loss->labels, "service");
}

bool spool_file_decode(const struct buffer *bytes, struct spooled *item, struct reader *body)
{
    struct reader from = reader_of(bytes->bytes, bytes->size), head = take_checked(&from);
    *body = take_checked(&from);
    return decode_head(head, item);
}
