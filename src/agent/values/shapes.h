/* For the encoder: a function for each shape of value that holds others.
 * `at` can be read, and has all of the type's bytes. `depth` is how many levels are left. */
#ifndef AGENT_VALUES_SHAPES_H
#define AGENT_VALUES_SHAPES_H

#include "agent/values/encoder.h"

/* encoder.c. Of any shape. */
void put_value(struct encoder *e, const struct value_type *type, const uint8_t *at, uint32_t depth);

/* collections.c. `lengths` is NULL for one dimension. */
void put_items(struct encoder *e, const struct value_type *type, uintptr_t items, size_t total,
               const uint8_t *lengths, uint32_t depth);
void put_list(struct encoder *e, const struct value_type *type, const uint8_t *at, uint32_t depth);
void put_hashed(struct encoder *e, const struct value_type *type, const uint8_t *at,
                uint32_t depth);

/* A value that goes by the name in `key`. It has its tag even if it is plain. */
void put_keyed(struct encoder *e, const struct value_field *key, const struct value_field *value,
               const uint8_t *at, uint32_t depth);

#endif
