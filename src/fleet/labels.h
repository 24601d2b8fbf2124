/* The labels that tell one process of a fleet from another. */
#ifndef FLEET_LABELS_H
#define FLEET_LABELS_H

#include "base/flags.h"

/* A key is [A-Za-z_][A-Za-z0-9_]*, and does not start with two underscores. A value is UTF-8 text
 * that is not empty and has no control character; quotes and backslashes may be in it. */
enum { LABELS_MAX = 20, LABEL_MAX_KEY_BYTES = 64, LABEL_MAX_VALUE_BYTES = 256 };

struct label {
    char key[LABEL_MAX_KEY_BYTES + 1], value[LABEL_MAX_VALUE_BYTES + 1];
};

/* In order of their keys, each of which is there once. Starts zeroed; may be copied. */
struct labels {
    struct label items[LABELS_MAX];
    size_t count;
};

/* Takes "KEY=VALUE". A key that is there already is an error. */
bool labels_add(struct labels *labels, const char *text, struct error *err);

/* Every --label. Leaves room for the three defaults. */
bool labels_from_flags(const struct arguments *arguments, struct labels *labels, struct error *err);

/* NULL if it has none of that key. */
const char *labels_value(const struct labels *labels, const char *key);

bool labels_equal(const struct labels *a, const struct labels *b);

/* Gives service, version and host a value where they have none: the process's name, "unknown",
 * and this machine's name. */
void labels_complete(struct labels *labels, const char *process_name);

#endif
