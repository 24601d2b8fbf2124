#include "fleet/labels.h"

#include "base/text.h"
#include "base/unicode.h"
#include "os/web.h"
#include "output/console.h"

#include <stdio.h>
#include <string.h>

enum { SERVICE, VERSION, HOST, DEFAULTS };
static const char *const default_keys[DEFAULTS] = {"service", "version", "host"};

const char *labels_value(const struct labels *labels, const char *key)
{
    for (size_t i = 0; i < labels->count; i++) {
        if (text_equal(labels->items[i].key, key))
            return labels->items[i].value;
    }
    return NULL;
}

bool labels_equal(const struct labels *a, const struct labels *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = text_equal(a->items[i].key, b->items[i].key) &&
               text_equal(a->items[i].value, b->items[i].value);
    return same;
}

static void insert(struct labels *labels, const char *key, const char *value)
{
    size_t at = labels->count++;
    for (; at && strcmp(labels->items[at - 1].key, key) > 0; at--)
        labels->items[at] = labels->items[at - 1];
    struct label *label = &labels->items[at];
    *label = (struct label){0};
    snprintf(label->key, sizeof label->key, "%s", key);
    snprintf(label->value, sizeof label->value, "%s", value);
}

static void add_cleaned(struct buffer *out, const char *text)
{
    while (*text) {
        uint32_t character = utf8_next(&text);
        utf8_add(out, console_is_unsafe(character) ? UNICODE_REPLACEMENT : character);
    }
}

static bool is_clean(const char *text)
{
    struct buffer cleaned = {0};
    add_cleaned(&cleaned, text);
    bool same = text_equal(buffer_text(&cleaned), text);
    buffer_free(&cleaned);
    return same;
}

bool labels_add(struct labels *labels, const char *text, struct error *err)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (!strchr(text, '='))
        return error_usage(err, "Write it as in --label service=shop.",
                           "the label '%.100s' has no value", text);
    if (!length || text[length] != '=' || (*text >= '0' && *text <= '9') ||
        text_starts(text, "__") || length > LABEL_MAX_KEY_BYTES)
        return error_usage(err,
                           "A key has up to 64 ASCII letters, digits and underscores. It starts "
                           "neither with a digit nor with two underscores.",
                           "'%.*s' cannot be a label's key", (int)MIN(strcspn(text, "="), 100),
                           text);
    char key[LABEL_MAX_KEY_BYTES + 1] = "";
    memcpy(key, text, length);
    const char *value = text + length + 1;
    if (!*value || strlen(value) > LABEL_MAX_VALUE_BYTES || !is_clean(value))
        return error_usage(err, "A value has 1 to 256 bytes of UTF-8, and no control character.",
                           "the label %s has a value that is %s", key,
                           !*value           ? "empty"
                           : is_clean(value) ? "too long"
                                             : "not plain text");
    if (labels_value(labels, key))
        return error_usage(err, "Give each key once.", "the label %s is given twice", key);
    if (labels->count == LABELS_MAX)
        return error_usage(err, "Leave some out.", "there are more than %d labels", LABELS_MAX);
    insert(labels, key, value);
    return true;
}

bool labels_from_flags(const struct arguments *arguments, struct labels *labels, struct error *err)
{
    ARRAY_EACH (argument, arguments->flags) {
        if (text_equal(argument->flag->name, "--label") &&
            !labels_add(labels, argument->value, err))
            return false;
    }
    size_t count = labels->count;
    for (size_t i = 0; i < DEFAULTS; i++)
        count += !labels_value(labels, default_keys[i]);
    return count <= LABELS_MAX ||
           error_usage(err, "Leave some out.",
                       "with service, version and host there are more than %d labels", LABELS_MAX);
}

void labels_complete(struct labels *labels, const char *process_name)
{
    struct buffer host = {0}, value = {0};
    os_host_name(&host);
    const char *const values[DEFAULTS] = {process_name, "", buffer_text(&host)};
    for (size_t i = 0; i < DEFAULTS && labels->count < LABELS_MAX; i++) {
        buffer_clear(&value);
        add_cleaned(&value, *values[i] ? values[i] : "unknown");
        utf8_shorten(&value, LABEL_MAX_VALUE_BYTES);
        if (!labels_value(labels, default_keys[i]))
            insert(labels, default_keys[i], buffer_text(&value));
    }
    buffer_free(&host);
    buffer_free(&value);
}
