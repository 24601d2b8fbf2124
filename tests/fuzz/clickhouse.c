/* Parcels, and the rows that ClickHouse answers with. The linker's wrapper answers each request, so
 * none leaves the process. */
#include "base/need.h"
#include "base/text.h"
#include "fleet/clickhouse/pack.h"
#include "fleet/clickhouse/pull.h"
#include "recordings.h"

#include <unistd.h>
#include <zlib.h>

enum { TODAY = 20000, KINS = 2, SITES = 20, FRAMES = 6 };

static uint32_t rarity; /* of wild numbers, and of mutations */

static uint64_t usually(uint64_t number)
{
    return fuzz_below((size_t)rarity * 8) ? number : fuzz_wild_number();
}

/* A letter for each column: 1, 2, 4 or 8 for a number of that many bytes, and t for a text. */
static void add_columns(struct buffer *row, const char *columns, const uint64_t *numbers)
{
    static const char *const texts[] = {"Shop",       "",          "A.B<T>+<>c",
                                        "heap/gen 2", "cpu,alloc", "%s\xff"};
    for (; *columns; columns++) {
        if (*columns == 't')
            row_add_text(row, PICK(texts));
        else
            buffer_add_fixed(row, usually(*numbers++), (size_t)(*columns - '0'));
    }
}

#define ADD(row, columns, ...) add_columns(row, columns, (const uint64_t[]){__VA_ARGS__})

static void add_settings(struct buffer *rows)
{
    static const char *const settings[][2] = {
        {"schema", "1"}, {"retain_days", "30"}, {"dropped_before_day", "19970"}, {"cluster", "a"}};
    for (size_t i = 0, count = COUNT_OF(settings) - fuzz_below(3); i < count; i++) {
        row_add_text(rows, settings[i][0]);
        row_add_text(rows, fuzz_below(rarity) ? settings[i][1] : "18446744073709551615");
        ADD(rows, "84", i, (uint64_t)TODAY * SECONDS_PER_DAY);
    }
}

/* A site's kind is in its id, and an interval is a site of kind 0. */
static void add_sums(struct buffer *rows)
{
    for (uint64_t site = 0; site < SITES; site++) {
        if (site % SITE_KINDS != SUM_MEMORY)
            ADD(rows, "888888", site / SITE_KINDS % KINS, site, 60 * NS_PER_SECOND, 1, 2000, 3);
    }
}

static void add_site(struct buffer *rows, uint64_t site)
{
    ADD(rows, "8", site);
    for (int stack = 0; stack < 2; stack++) {
        uint32_t depth = fuzz_below(4);
        buffer_add_varint(rows, usually(depth));
        while (depth--)
            ADD(rows, "8", fuzz_below(FRAMES));
    }
    ADD(rows, "tt", 0);
}

static void add_answer(const char *statement, struct buffer *rows)
{
    const uint64_t now = (uint64_t)TODAY * SECONDS_PER_DAY;
    if (text_starts(statement, "SELECT name,"))
        add_settings(rows);
    else if (strstr(statement, "system.clusters"))
        ADD(rows, "41", 1, 0);
    else if (text_starts(statement, "SELECT DISTINCT day"))
        ADD(rows, "22", TODAY - 40, TODAY);
    else if (strstr(statement, "HAVING count() >=") && !fuzz_below(8))
        ADD(rows, "8", 1);
    else if (strstr(statement, "max(x)"))
        add_sums(rows);
    else if (strstr(statement, "sum(parcels)") && !fuzz_below(3))
        ADD(rows, "8844t", 3, 1, now, now + 60);
    else if (strstr(statement, "min(time)"))
        ADD(rows, "44t", now, now + 60);
    for (uint64_t id = 0; id < SITES; id++) {
        if (text_starts(statement, "SELECT id, kin, process") && id % SITE_KINDS == SITE_INTERVAL)
            ADD(rows, "88881", id, id / SITE_KINDS % KINS, id, (now + id) * NS_PER_SECOND, 1);
        else if (text_starts(statement, "SELECT kin, any(") && id < KINS)
            ADD(rows, "8ttttt", id);
        else if (strstr(statement, "groupBitOr") && id % SITE_KINDS == SUM_MEMORY)
            ADD(rows, "88818", id / SITE_KINDS % KINS, id, 4096, 0, 8192);
        else if (text_starts(statement, "SELECT " SITE_COLUMNS))
            add_site(rows, id);
        else if (text_starts(statement, "SELECT " FRAME_COLUMNS) && id < FRAMES)
            ADD(rows, "8114tttttt", id, id % 3, id % 2, 12);
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
enum outcome __wrap_client_send(const struct client *client, const struct client_request *request,
                                struct client_answer *answer, struct error *err);

enum outcome __wrap_client_send(UNUSED const struct client *client,
                                const struct client_request *request, struct client_answer *answer,
                                struct error *err)
{
    struct buffer statement = {0}, rows = {0};
    buffer_add(&statement, request->body, request->size);
    answer->status = fuzz_below((size_t)rarity * 8) ? 200 : 404;
    if (answer->status == 200 && request->receive) {
        add_answer(buffer_text(&statement), &rows);
        if (!fuzz_below(rarity))
            fuzz_spoil(&rows);
        if (rows.size)
            request->receive(request->context, rows.bytes, rows.size);
    }
    buffer_free(&statement);
    buffer_free(&rows);
    if (answer->status != 200)
        error_set(err, NULL, "no such table");
    return answer->status == 200 ? OUTCOME_DONE : OUTCOME_BLOCKED;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void begin(struct client *client)
{
    static const uint32_t rarities[] = {4, 12, 30};
    rarity = PICK(rarities);
    need(url_parse("http://clickhouse.invalid", &client->url, &(struct error){0}));
}

static void write_and_ask(const struct pulled *pulled, const struct span *span)
{
    struct os_output output;
    struct recording recording = {0};
    struct error err = {0};
    need(os_output_open(&output, FUZZ_RECORDING, &err));
    EXPECT(pulled_write(pulled, span, &output, &err));
    os_output_close(&output);
    EXPECT(recording_open(&recording, FUZZ_RECORDING, &err));
    for (int i = 0; i < 4; i++)
        ask_anything(&recording);
    recording_free(&recording);
    unlink(FUZZ_RECORDING);
}

bool fuzz_rows(UNUSED const struct words *samples)
{
    struct client client = {0};
    struct store store = {&client, "clrsight"};
    struct span span = {.until = UINT32_MAX};
    struct pulled pulled = {0};
    struct words lines = {0};
    struct error err = {0};
    begin(&client);
    bool read = pull_span(&store, &span, &pulled, &err);
    EXPECT(read || *err.message);
    if (read && pulled.kins.count)
        write_and_ask(&pulled, &span);
    else
        pull_describe_store(&store, &span, &lines, &err);
    pulled_free(&pulled);
    words_free(&lines);
    return read;
}

static void make_up_parcel(struct buffer *plain)
{
    enum { PATHS = 9, ASKED_ABOUT = 120 };
    ADD(plain, "2", TODAY);
    buffer_add_varint(plain, usually(FRAMES));
    for (uint64_t id = 0; id < FRAMES; id++)
        ADD(plain, "8t", id);
    buffer_add_varint(plain, usually(PATHS));
    for (uint32_t path = 1; path <= PATHS; path++) {
        buffer_add_varint(plain, usually(fuzz_below(path)));
        buffer_add_varint(plain, usually(fuzz_below(FRAMES)));
    }
    uint32_t sites = fuzz_below(20) ? 3 : ASKED_ABOUT;
    buffer_add_varint(plain, usually(sites));
    for (uint64_t id = 0; id < sites; id++)
        ADD(plain, "811t", id, id % PATHS, 0);
    ADD(plain, "tt", 0);
}

bool fuzz_parcel(UNUSED const struct words *samples)
{
    struct destination destination = {&clickhouse_back_end};
    struct buffer plain = {0};
    struct parcel parcel = {0};
    struct error err = {0};
    begin(&destination.client);
    make_up_parcel(&plain);
    if (!fuzz_below(2))
        fuzz_spoil(&plain);
    uint8_t deflated[1 << 15];
    uLongf size = sizeof deflated;
    need(compress(deflated, &size, plain.bytes, MIN(plain.size, sizeof deflated / 2)) == Z_OK);
    buffer_add_byte(&parcel.bytes, PARCEL_VERSION);
    buffer_add_varint(&parcel.bytes, fuzz_below(50) ? usually(plain.size) : PARCEL_MAX_PLAIN_BYTES);
    buffer_add(&parcel.bytes, deflated, size);
    if (!fuzz_below(rarity))
        fuzz_spoil(&parcel.bytes);
    need(clickhouse_back_end.open(&destination, &(struct arguments){0}, &err));
    bool sent = clickhouse_back_end.prepare(&destination, &err) == OUTCOME_DONE &&
                clickhouse_back_end.send(&destination, &parcel, &err) == OUTCOME_DONE;
    EXPECT(sent || *err.message);
    clickhouse_back_end.close(&destination);
    buffer_free(&plain);
    buffer_free(&parcel.bytes);
    return sent;
}
