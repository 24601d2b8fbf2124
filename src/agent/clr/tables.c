#include "agent/clr/tables.h"

#include "agent/il/signature.h"
#include "base/text.h"

enum { METADATA_SIGNATURE = 0x424a5342 };
enum { FIELDS = 0x04, SIGNATURES = 0x11, NESTINGS = 0x29, GENERIC_PARAMETERS = 0x2a };

/* Columns. */
enum { MODULE_MVID = 2 };
enum { TYPE_SCOPE = 0, TYPE_NAME = 1, TYPE_NAMESPACE = 2, TYPE_FIELDS = 4, TYPE_METHODS = 5 };
enum { FIELD_FLAGS, FIELD_NAME, FIELD_SIGNATURE };
enum { METHOD_BODY, METHOD_IMPLEMENTATION, METHOD_FLAGS, METHOD_NAME, METHOD_SIGNATURE };
enum { NESTING_INNER, NESTING_OUTER };
enum { PARAMETER_OWNER = 2, PARAMETER_NAME = 3 };

#define IN(table) (UINT64_C(1) << (table))

/* A letter for each column: a size, a heap (string, GUID, blob), or a kind of reference. */
static const char *const columns[TABLES_READ] = {
    "2sggg", "Rss", "4ssDFM",    "F",   "2sb",  "M",   "422sbP", "P",    "22s", "TD",   "Nsb",
    "2Cb",   "AKb", "Lb",        "2Sb", "24T",  "4F",  "b",      "TE",   "E",   "2sD",  "TY",
    "Y",     "2sb", "2MH",       "TBB", "s",    "b",   "2WsU",   "4F",   "44",  "4",    "422224bss",
    "4",     "444", "22224bssb", "4Z",  "444Z", "4sb", "44ssI",  "44sI", "TT",  "22Os",
};

/* A reference has `tag_bits` that choose among its tables, and then a row. */
static const struct reference {
    char letter;
    unsigned tag_bits;
    uint64_t tables;
} references[] = {
    {'T', 0, IN(0x02)},
    {'F', 0, IN(0x04)},
    {'M', 0, IN(0x06)},
    {'P', 0, IN(0x08)},
    {'E', 0, IN(0x14)},
    {'Y', 0, IN(0x17)},
    {'U', 0, IN(0x1a)},
    {'Z', 0, IN(0x23)},
    {'H', 1, IN(0x14) | IN(0x17)},
    {'B', 1, IN(0x06) | IN(0x0a)},
    {'W', 1, IN(0x04) | IN(0x06)},
    {'O', 1, IN(0x02) | IN(0x06)},
    {'I', 2, IN(0x23) | IN(0x26) | IN(0x27)},
    {'R', 2, IN(0x00) | IN(0x01) | IN(0x1a) | IN(0x23)},
    {'D', 2, IN(0x01) | IN(0x02) | IN(0x1b)},
    {'N', 3, IN(0x01) | IN(0x02) | IN(0x06) | IN(0x1a) | IN(0x1b)},
    {'C', 2, IN(0x04) | IN(0x08) | IN(0x17)},
    {'K', 3, IN(0x06) | IN(0x0a)},
    {'L', 1, IN(0x04) | IN(0x08)},
    {'S', 2, IN(0x02) | IN(0x06) | IN(0x20)},
    {'A', 5,
     IN(0x00) | IN(0x01) | IN(0x02) | IN(0x04) | IN(0x06) | IN(0x08) | IN(0x09) | IN(0x0a) |
         IN(0x0e) | IN(0x11) | IN(0x14) | IN(0x17) | IN(0x1a) | IN(0x1b) | IN(0x20) | IN(0x23) |
         IN(0x26) | IN(0x27) | IN(0x28) | IN(0x2a) | IN(0x2b) | IN(0x2c)},
};

static size_t column_bytes(const struct tables *tables, char letter)
{
    static const char heaps[] = "sgb";
    const char *heap = strchr(heaps, letter);
    if (heap)
        return tables->wide_heaps >> (heap - heaps) & 1 ? 4 : 2;
    for (size_t i = 0; i < COUNT_OF(references); i++) {
        for (uint64_t set = references[i].letter == letter ? references[i].tables : 0; set;
             set &= set - 1) {
            if (tables->rows[__builtin_ctzll(set)] >> (16 - references[i].tag_bits))
                return 4;
        }
    }
    return letter == '4' ? 4 : 2;
}

static bool read_directory(struct tables *tables, struct reader stream)
{
    reader_take(&stream, 6);
    tables->wide_heaps = reader_byte(&stream);
    reader_byte(&stream);
    uint64_t present = reader_fixed(&stream, 8);
    reader_take(&stream, 8);
    for (size_t table = 0; table < COUNT_OF(tables->rows); table++)
        tables->rows[table] = present & IN(table) ? (uint32_t)reader_fixed(&stream, 4) : 0;
    for (size_t table = 0; table < TABLES_READ; table++) {
        struct table_layout *layout = &tables->layouts[table];
        for (size_t i = 0; columns[table][i]; i++) {
            layout->row_bytes += (uint8_t)column_bytes(tables, columns[table][i]);
            layout->offsets[i + 1] = layout->row_bytes;
        }
        layout->first = reader_take(&stream, (uint64_t)tables->rows[table] * layout->row_bytes);
    }
    return !stream.failed;
}

bool tables_open(struct tables *tables, struct image image)
{
    struct reader whole = image_metadata(image), from = whole, directory = {0};
    *tables = (struct tables){0};
    if (reader_fixed(&from, 4) != METADATA_SIGNATURE)
        return false;
    reader_take(&from, 8);
    reader_take(&from, reader_fixed(&from, 4) + 2); /* the version, and flags */
    for (uint64_t count = reader_fixed(&from, 2); count && !from.failed; count--) {
        struct reader stream = whole;
        reader_take(&stream, reader_fixed(&from, 4));
        size_t size = (size_t)reader_fixed(&from, 4);
        stream = reader_of(reader_take(&stream, size), size);
        const char *name = reader_string(&from);
        reader_take(&from, -(strlen(name) + 1) & 3);
        if (text_equal(name, "#~"))
            directory = stream;
        else if (text_equal(name, "#Strings"))
            tables->strings = stream;
        else if (text_equal(name, "#Blob"))
            tables->blobs = stream;
        else if (text_equal(name, "#GUID"))
            tables->guids = stream;
    }
    return read_directory(tables, directory);
}

/* 0 past the table's end. */
static uint32_t value_at(const struct tables *tables, size_t table, uint32_t row, size_t column)
{
    const struct table_layout *layout = &tables->layouts[table];
    if (!row || row > tables->rows[table])
        return 0;
    return (uint32_t)load_fixed(layout->first + (size_t)(row - 1) * layout->row_bytes +
                                    layout->offsets[column],
                                layout->offsets[column + 1] - layout->offsets[column]);
}

static const char *string_at(const struct tables *tables, size_t table, uint32_t row, size_t column)
{
    struct reader heap = tables->strings;
    reader_take(&heap, value_at(tables, table, row, column));
    return reader_string(&heap);
}

static struct reader blob_at(const struct tables *tables, size_t table, uint32_t row, size_t column)
{
    struct reader heap = tables->blobs;
    reader_take(&heap, value_at(tables, table, row, column));
    uint32_t size = sig_read_number(&heap);
    const uint8_t *bytes = reader_take(&heap, size);
    return reader_of(bytes, bytes ? size : 0);
}

/* Of a column that is in order: how many rows have less than `value` in it. */
static uint32_t count_below(const struct tables *tables, size_t table, size_t column,
                            uint32_t value)
{
    uint32_t low = 0, high = tables->rows[table];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (value_at(tables, table, middle + 1, column) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const uint8_t *tables_mvid(const struct tables *tables)
{
    struct reader heap = tables->guids;
    reader_take(&heap, (uint64_t)(value_at(tables, TABLE_MODULE, 1, MODULE_MVID) - 1) *
                           sizeof(struct guid));
    return reader_take(&heap, sizeof(struct guid));
}

struct type_facts tables_type(const struct tables *tables, clr_token type)
{
    size_t table = TOKEN_TABLE(type) == TABLE_TYPE ? TABLE_TYPE : TABLE_TYPE_REF;
    uint32_t row = TOKEN_ROW(type), outer = 0;
    if (table == TABLE_TYPE) {
        uint32_t nesting = count_below(tables, NESTINGS, NESTING_INNER, row) + 1;
        if (value_at(tables, NESTINGS, nesting, NESTING_INNER) == row)
            outer = value_at(tables, NESTINGS, nesting, NESTING_OUTER);
    } else {
        uint32_t scope = value_at(tables, table, row, TYPE_SCOPE);
        outer = scope % 4 == 3 ? scope / 4 : 0; /* the fourth kind of scope is a type */
    }
    return (struct type_facts){string_at(tables, table, row, TYPE_NAMESPACE),
                               string_at(tables, table, row, TYPE_NAME),
                               outer ? TOKEN(table, outer) : 0};
}

const char *tables_method_name(const struct tables *tables, uint32_t row)
{
    return string_at(tables, TABLE_METHOD, row, METHOD_NAME);
}

bool tables_method(const struct tables *tables, uint32_t row, struct method_facts *out)
{
    *out = (struct method_facts){
        .token = TOKEN(TABLE_METHOD, row),
        .type = TOKEN(TABLE_TYPE, count_below(tables, TABLE_TYPE, TYPE_METHODS, row + 1)),
        .flags = value_at(tables, TABLE_METHOD, row, METHOD_FLAGS),
        .implementation = value_at(tables, TABLE_METHOD, row, METHOD_IMPLEMENTATION),
        .has_body = value_at(tables, TABLE_METHOD, row, METHOD_BODY) != 0,
        .name = tables_method_name(tables, row),
        .signature = blob_at(tables, TABLE_METHOD, row, METHOD_SIGNATURE),
    };
    return row && row <= tables->rows[TABLE_METHOD];
}

const char *tables_generic_parameter(const struct tables *tables, clr_token owner, uint32_t index)
{
    uint32_t coded = TOKEN_ROW(owner) << 1 | (TOKEN_TABLE(owner) == TABLE_METHOD);
    uint32_t row = count_below(tables, GENERIC_PARAMETERS, PARAMETER_OWNER, coded) + 1 + index;
    return value_at(tables, GENERIC_PARAMETERS, row, PARAMETER_OWNER) == coded
               ? string_at(tables, GENERIC_PARAMETERS, row, PARAMETER_NAME)
               : NULL;
}

clr_token tables_find_type(const struct tables *tables, const char *name_space, const char *name)
{
    for (uint32_t row = 1; row <= tables->rows[TABLE_TYPE]; row++) {
        if (text_equal(string_at(tables, TABLE_TYPE, row, TYPE_NAME), name) &&
            text_equal(string_at(tables, TABLE_TYPE, row, TYPE_NAMESPACE), name_space))
            return TOKEN(TABLE_TYPE, row);
    }
    return 0;
}

struct members {
    uint32_t row, end;
};

/* A type's members reach as far as the next type's. */
static struct members members_of(const struct tables *tables, clr_token type, size_t column,
                                 size_t table)
{
    uint32_t row = TOKEN_ROW(type), end = tables->rows[table] + 1;
    uint32_t first = value_at(tables, TABLE_TYPE, row, column),
             next = value_at(tables, TABLE_TYPE, row + 1, column);
    return (struct members){first ? first : end, next ? MIN(next, end) : end};
}

clr_token tables_find_field(const struct tables *tables, clr_token type, const char *name)
{
    for (struct members at = members_of(tables, type, TYPE_FIELDS, FIELDS); at.row < at.end;
         at.row++) {
        if (text_equal(string_at(tables, FIELDS, at.row, FIELD_NAME), name))
            return TOKEN(FIELDS, at.row);
    }
    return 0;
}

struct field_facts tables_field(const struct tables *tables, uint32_t row)
{
    return (struct field_facts){value_at(tables, FIELDS, row, FIELD_FLAGS),
                                string_at(tables, FIELDS, row, FIELD_NAME),
                                blob_at(tables, FIELDS, row, FIELD_SIGNATURE)};
}

struct row_range tables_fields_of(const struct tables *tables, clr_token type)
{
    struct members fields = members_of(tables, type, TYPE_FIELDS, FIELDS);
    return (struct row_range){fields.row, fields.end};
}

struct row_range tables_methods_of(const struct tables *tables, clr_token type)
{
    struct members methods = members_of(tables, type, TYPE_METHODS, TABLE_METHOD);
    return (struct row_range){methods.row, methods.end};
}

static bool starts_with(struct reader bytes, struct reader prefix)
{
    return bytes.next && bytes.left >= prefix.left &&
           memcmp(bytes.next, prefix.next, prefix.left) == 0;
}

clr_token tables_find_method(const struct tables *tables, const char *name_space, const char *type,
                             const char *name, struct reader signature)
{
    struct members at =
        members_of(tables, tables_find_type(tables, name_space, type), TYPE_METHODS, TABLE_METHOD);
    for (; at.row < at.end; at.row++) {
        if (text_equal(tables_method_name(tables, at.row), name) &&
            starts_with(blob_at(tables, TABLE_METHOD, at.row, METHOD_SIGNATURE), signature))
            return TOKEN(TABLE_METHOD, at.row);
    }
    return 0;
}

clr_token tables_find_signature(const struct tables *tables, struct reader signature)
{
    for (uint32_t row = 1; row <= tables->rows[SIGNATURES]; row++) {
        if (starts_with(blob_at(tables, SIGNATURES, row, 0), signature))
            return TOKEN(SIGNATURES, row);
    }
    return 0;
}

uint32_t tables_value(const struct tables *tables, size_t table, uint32_t row, size_t column)
{
    return value_at(tables, table, row, column);
}

const char *tables_string(const struct tables *tables, size_t table, uint32_t row, size_t column)
{
    return string_at(tables, table, row, column);
}

struct reader tables_blob(const struct tables *tables, size_t table, uint32_t row, size_t column)
{
    return blob_at(tables, table, row, column);
}

uint32_t tables_find_row(const struct tables *tables, size_t table, size_t column, uint32_t value)
{
    uint32_t row = count_below(tables, table, column, value) + 1;
    return value && value_at(tables, table, row, column) == value ? row : 0;
}
