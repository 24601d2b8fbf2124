/* Metadata tables, the names that are made from them, and ReadyToRun's tables of inliners. The
 * runtime has checked an image's headers, so those are made up here, and are right. */
#include "agent/clr/names.h"
#include "base/need.h"
#include "fuzz.h"
#include "os/file.h"

#include <stdlib.h>

enum { PE = 0x40, CLR_ENTRY = PE + 24 + 96 + 14 * 8, CLR = 0x140, READY = 0x190, BODY = 0x1b0 };

/* As it is mapped. It ends with the body. */
static uint8_t *image_around(const struct buffer *body, uint32_t flags, uint32_t section)
{
    const uint32_t words[][2] = {{0x3c, PE},          {CLR_ENTRY, CLR},
                                 {CLR_ENTRY + 4, 72}, {CLR + 8, BODY},
                                 {CLR + 64, READY},   {CLR + 12, (uint32_t)body->size},
                                 {READY, 0x525452},   {READY + 8, flags},
                                 {READY + 12, 1},     {READY + 16, section},
                                 {READY + 20, BODY},  {READY + 24, (uint32_t)body->size}};
    uint8_t *image = need_zeroed(BODY + body->size, 1);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        store_fixed(image + words[i][0], words[i][1], 4);
    memcpy(image + BODY, body->bytes, body->size);
    return image;
}

static void ask_of_tables(const struct tables *tables)
{
    struct namer namer = {.tables = tables};
    struct buffer text = {0};
    for (uint32_t row = 0; row <= MIN(tables->rows[TABLE_METHOD], 60) + 1; row++) {
        struct method_facts method;
        if (!namer_method(&namer, row, &method))
            continue;
        buffer_clear(&text);
        namer_add_type(&namer, method.type, &text);
        namer_add_signature(&namer, &method, &text);
    }
    clr_token type = TOKEN(TABLE_TYPE, 1 + fuzz_below(8));
    struct type_facts facts = tables_type(tables, type);
    namer_add_instance(&namer, type, &(struct words){(char *[]){"A", NULL}, 1}, &text);
    EXPECT(tables_find_type(tables, facts.name_space, facts.name) <= type || !*facts.name);
    tables_find_field(tables, type,
                      tables_field(tables, tables_fields_of(tables, type).first).name);
    tables_find_method(tables, facts.name_space, facts.name, ".ctor", reader_of("\x20", 1));
    tables_find_signature(tables, reader_of("\7\1", 2));
    tables_find_row(tables, 0x0c, 0, fuzz_below(256));
    guid_text(tables_mvid(tables));
    namer_free(&namer);
    buffer_free(&text);
}

bool fuzz_metadata(const struct words *samples)
{
    static struct buffer file;
    need(file.size || (samples->count && os_read_file(*samples->items, SIZE_MAX, &file)));
    struct reader original = image_metadata((struct image){file.bytes, true});
    struct buffer metadata = fuzz_mutate(original.next, original.left);
    uint8_t *image = image_around(&metadata, 0, 0);
    struct tables tables;
    bool opened = tables_open(&tables, (struct image){image});
    if (opened)
        ask_of_tables(&tables);
    free(image);
    buffer_free(&metadata);
    return opened;
}

static void count_inlining(void *count, UNUSED const struct inlining *inlining)
{
    ++*(size_t *)count;
}

bool fuzz_inlinings(UNUSED const struct words *samples)
{
    /* clang-format off */
    static const uint8_t hashed[] = {
        0, 2, 8, 7, 5 << 1, 8, 8 << 1, 9, 13 << 1,     /* one bucket of three items */
        3 << 1, 8 << 1, 4 << 1, 2 << 1, 0,
        6 << 1, 10 << 1, 0, 1 << 1, 6 << 1, 3 << 1, 2,
        3 << 1, 0x0f, 0, 1, 0, 0, 0x21, 0x04, 0x43, 0, 1};
    static const uint8_t indexed[] = {
        16, 0, 0, 0,  1, 0, 0, 0, 0, 0, 0, 0,  2, 0, 0, 0, 2, 0, 0, 0,  0x32, 0x19, 0x51};
    /* clang-format on */
    static const uint32_t sections[] = {110, 114, 119}, flags[] = {0, 0x20, 0x40};
    uint32_t section = PICK(sections);
    struct buffer table =
        section == 110 ? fuzz_mutate(indexed, sizeof indexed) : fuzz_mutate(hashed, sizeof hashed);
    uint8_t *image = image_around(&table, PICK(flags), section);
    size_t count = 0;
    image_read_inlinings((struct image){image}, count_inlining, &count);
    free(image);
    buffer_free(&table);
    return count;
}
