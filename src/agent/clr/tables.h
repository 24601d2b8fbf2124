/* Looks things up in the metadata tables of a loaded image (ECMA-335, II.24), without the runtime.
 *
 * Once a profiler has opened a module's metadata, the runtime reads it through a slower path for
 * good. For the core library that costs a small program a seventh of its start-up. */
#ifndef AGENT_CLR_TABLES_H
#define AGENT_CLR_TABLES_H

#include "agent/clr/image.h"
#include "agent/clr/metadata.h"

enum { TABLES_READ = 0x2b }; /* as far as the generic parameters */

struct tables {
    struct reader strings, blobs, guids;
    uint32_t rows[64];
    uint8_t wide_heaps;
    struct table_layout {
        const uint8_t *first;
        uint8_t row_bytes, offsets[10]; /* of each column, and of their end */
    } layouts[TABLES_READ];
};

bool tables_open(struct tables *tables, struct image image);

/* Names belong to the image, and are "" for a row that is not there. */
struct type_facts {
    const char *name_space, *name;
    clr_token outer; /* of a nested type */
};

/* Of a definition or a reference. */
struct type_facts tables_type(const struct tables *tables, clr_token type);
const char *tables_method_name(const struct tables *tables, uint32_t row);
bool tables_method(const struct tables *tables, uint32_t row, struct method_facts *out);

/* NULL past the last. */
const char *tables_generic_parameter(const struct tables *tables, clr_token owner, uint32_t index);

struct field_facts {
    uint32_t flags;
    const char *name;
    struct reader signature;
};

struct row_range {
    uint32_t first, end;
};

struct field_facts tables_field(const struct tables *tables, uint32_t row);
struct row_range tables_fields_of(const struct tables *tables, clr_token type);
struct row_range tables_methods_of(const struct tables *tables, clr_token type);

/* The bytes of a GUID, or NULL. */
const uint8_t *tables_mvid(const struct tables *tables);

/* These return 0 if there is none. The signature that is found starts with the bytes of
 * `signature`. */
clr_token tables_find_type(const struct tables *tables, const char *name_space, const char *name);
clr_token tables_find_field(const struct tables *tables, clr_token type, const char *name);
clr_token tables_find_method(const struct tables *tables, const char *name_space, const char *type,
                             const char *name, struct reader signature);
clr_token tables_find_signature(const struct tables *tables, struct reader signature);

/* Any column of any table; 0 or empty for a row that is not there. */
uint32_t tables_value(const struct tables *tables, size_t table, uint32_t row, size_t column);
const char *tables_string(const struct tables *tables, size_t table, uint32_t row, size_t column);
struct reader tables_blob(const struct tables *tables, size_t table, uint32_t row, size_t column);

/* The first row with `value` in a column that is in order; or 0. */
uint32_t tables_find_row(const struct tables *tables, size_t table, size_t column, uint32_t value);

#endif
