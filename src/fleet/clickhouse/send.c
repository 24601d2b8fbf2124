/* The back end. A parcel's frames go first, then its sites, and last its intervals, each of which
 * is one row: so whatever fails, no interval is there in part, or without its names. */
#include "base/need.h"
#include "base/text.h"
#include "fleet/clickhouse/pack.h"
#include "fleet/clickhouse/schema.h"
#include "fleet/moments.h"
#include "os/clock.h"

#include <stdio.h>
#include <zlib.h>

/* Asking whether the server has a row costs less than sending it, but only for many at once. */
enum { LEAST_ASKED = 100, MAX_RETAIN_DAYS = 100 * 365 };
#define PREPARE_AGAIN_NS (SECONDS_PER_HOUR * NS_PER_SECOND)

const struct flag clickhouse_flags[] = {
    DATABASE_FLAG,
    {"--retain", "TIME",
     .help = "how long ClickHouse keeps all that is pushed to it; 30d until it is set"},
    {"--cluster", "NAME", .help = "make the tables on this ClickHouse cluster"},
    {"--shard", "URL", .help = "another server of a cluster that has no ZooKeeper; repeatable"},
    {0},
};

struct sender {
    struct store store;
    struct layout layout;
    struct settings settings;
    bool lacks_table;
    uint64_t prepared_ns;
    uint64_t day;
    struct map frames, sites; /* the ids that the server is known to have for that day */
};

struct named {
    uint64_t id, paths[2];
    struct reader columns;
    bool wanted;
};

struct names {
    struct named *items;
    size_t count, capacity;
};

struct step {
    uint32_t parent, frame, depth;
};

/* Its readers borrow `plain`. */
struct unpacked {
    struct buffer plain;
    uint64_t day;
    struct names frames, sites;
    ARRAY(struct step) paths; /* the first is the empty one */
    struct reader intervals, losses;
};

static uint32_t take_below(struct reader *from, size_t limit)
{
    uint64_t number = reader_varint(from);
    return number < limit ? (uint32_t)number : reader_fail(from);
}

static bool unpack(const struct buffer *bytes, struct unpacked *parcel)
{
    enum { MAX_DEFLATE_RATIO = 1032 };
    struct reader from = reader_of(bytes->bytes, bytes->size);
    if (reader_byte(&from) != PARCEL_VERSION)
        return false;
    uLongf size = take_below(&from, (size_t)PARCEL_MAX_PLAIN_BYTES + 1);
    if (!size || size / MAX_DEFLATE_RATIO > from.left || !buffer_extend(&parcel->plain, size) ||
        uncompress(parcel->plain.bytes, &size, from.next, (uLong)from.left) != Z_OK)
        return false;
    from = reader_of(parcel->plain.bytes, size);
    parcel->day = reader_fixed(&from, 2);
    for (uint64_t left = reader_varint(&from); left-- && !from.failed;) {
        struct named frame = {reader_fixed(&from, 8)};
        frame.columns = row_block(&from);
        need(ARRAY_PUSH(parcel->frames, frame));
    }
    need(ARRAY_EXTEND(parcel->paths, 1));
    for (uint64_t left = reader_varint(&from); left-- && !from.failed;) {
        struct step step = {take_below(&from, parcel->paths.count)};
        step.frame = take_below(&from, parcel->frames.count);
        step.depth = parcel->paths.items[step.parent].depth + 1;
        need(ARRAY_PUSH(parcel->paths, step));
    }
    for (uint64_t left = reader_varint(&from); left-- && !from.failed;) {
        struct named site = {reader_fixed(&from, 8), .wanted = true};
        site.paths[0] = take_below(&from, parcel->paths.count);
        site.paths[1] = take_below(&from, parcel->paths.count);
        site.columns = row_block(&from);
        need(ARRAY_PUSH(parcel->sites, site));
    }
    parcel->intervals = row_block(&from);
    parcel->losses = row_block(&from);
    return !from.failed && !from.left;
}

/* Leaves wanted only those that the server may lack. */
static enum outcome drop_known(struct sender *sender, const char *table, struct map *known,
                               struct names *names, struct error *err)
{
    ARRAY(uint64_t) ids = {0};
    struct buffer statement = {0}, rows = {0};
    enum outcome outcome = OUTCOME_DONE;
    ARRAY_EACH (name, *names)
        need(!name->wanted || map_get(known, name->id) || ARRAY_PUSH(ids, name->id));
    ARRAY_SORT(ids, store_id_order);
    for (size_t at = 0; outcome == OUTCOME_DONE && at + LEAST_ASKED <= ids.count;
         at += STORE_IDS_AT_ONCE) {
        buffer_printf(&statement, "SELECT id FROM `%s`.%s WHERE day = ", sender->store.database,
                      table);
        sql_add_day(&statement, sender->day);
        sql_add_id_test(&statement, "IN", ids.items + at, MIN(ids.count - at, STORE_IDS_AT_ONCE));
        outcome = store_ask(&sender->store, &statement, &rows, err);
        for (struct reader row = reader_of(rows.bytes, rows.size);
             outcome == OUTCOME_DONE && row.left >= 8;)
            need(map_put(known, reader_fixed(&row, 8), 1));
    }
    ARRAY_EACH (name, *names)
        name->wanted = name->wanted && !map_get(known, name->id);
    ARRAY_FREE(ids);
    buffer_free(&statement);
    buffer_free(&rows);
    return outcome;
}

/* Innermost first. */
static void add_path(struct buffer *row, struct unpacked *parcel, uint64_t path)
{
    buffer_add_varint(row, parcel->paths.items[path].depth);
    for (; path; path = parcel->paths.items[path].parent) {
        struct named *frame = &parcel->frames.items[parcel->paths.items[path].frame];
        buffer_add_fixed(row, frame->id, 8);
        frame->wanted = true;
    }
}

static void add_rows(struct buffer *rows, struct unpacked *parcel, const struct names *names)
{
    ARRAY_EACH (name, *names) {
        if (!name->wanted)
            continue;
        buffer_add_fixed(rows, parcel->day, 2);
        buffer_add_fixed(rows, name->id, 8);
        for (size_t i = 0; names == &parcel->sites && i < COUNT_OF(name->paths); i++)
            add_path(rows, parcel, name->paths[i]);
        buffer_add(rows, name->columns.next, name->columns.left);
    }
}

static void remember(struct map *known, const struct names *names)
{
    ARRAY_EACH (name, *names)
        need(!name->wanted || map_put(known, name->id, 1));
}

static enum outcome send_names(struct sender *sender, struct unpacked *parcel, struct error *err)
{
    struct buffer sites = {0}, frames = {0};
    enum outcome outcome = drop_known(sender, "sites", &sender->sites, &parcel->sites, err);
    if (outcome == OUTCOME_DONE) {
        add_rows(&sites, parcel, &parcel->sites);
        outcome = drop_known(sender, "frames", &sender->frames, &parcel->frames, err);
    }
    if (outcome == OUTCOME_DONE) {
        add_rows(&frames, parcel, &parcel->frames);
        outcome = store_insert(&sender->store, "frames", "day, " FRAME_COLUMNS, &frames, err);
    }
    if (outcome == OUTCOME_DONE)
        outcome = store_insert(&sender->store, "sites", "day, " SITE_COLUMNS, &sites, err);
    if (outcome == OUTCOME_DONE) {
        remember(&sender->frames, &parcel->frames);
        remember(&sender->sites, &parcel->sites);
    }
    buffer_free(&sites);
    buffer_free(&frames);
    return outcome;
}

static void forget(struct sender *sender)
{
    map_free(&sender->frames);
    map_free(&sender->sites);
    sender->frames = sender->sites = (struct map){0};
}

static enum outcome insert_block(struct sender *sender, const char *table, const char *columns,
                                 struct reader block, struct error *err)
{
    return store_insert(&sender->store, table, columns,
                        &(struct buffer){(uint8_t *)block.next, block.left}, err);
}

static enum outcome deliver(struct sender *sender, struct unpacked *parcel, struct error *err)
{
    if (parcel->day < settings_first_day(&sender->settings)) {
        if (!parcel->intervals.left) /* a loss of what would be gone by now */
            return OUTCOME_DONE;
        error_set(err, "--retain sets how long profiles are kept.",
                  "this profile is of %.10s, and database %s keeps none from before %.10s",
                  moment_text(parcel->day * SECONDS_PER_DAY).text, sender->store.database,
                  moment_text(settings_first_day(&sender->settings) * SECONDS_PER_DAY).text);
        return OUTCOME_NEVER;
    }
    if (parcel->day != sender->day)
        forget(sender);
    sender->day = parcel->day;
    enum outcome outcome = send_names(sender, parcel, err);
    if (outcome == OUTCOME_DONE)
        outcome = insert_block(sender, "intervals", INTERVAL_COLUMNS, parcel->intervals, err);
    if (outcome == OUTCOME_DONE)
        outcome = insert_block(sender, "losses", LOSS_COLUMNS, parcel->losses, err);
    sender->lacks_table = outcome != OUTCOME_DONE && sender->store.status == 404;
    return sender->lacks_table ? OUTCOME_AGAIN : outcome;
}

static enum outcome prepare(struct destination *destination, struct error *err)
{
    struct sender *sender = destination->state;
    forget(sender); /* the tables may have been made anew */
    enum outcome outcome = schema_prepare(&sender->store, &sender->layout, sender->lacks_table,
                                          &sender->settings, err);
    if (outcome == OUTCOME_DONE) {
        sender->prepared_ns = os_monotonic_ns();
        sender->lacks_table = false;
        sender->layout.retain_days = 0; /* another may set it later */
    } else {
        destination->retry_after_ns = sender->store.retry_after_ns;
    }
    return outcome;
}

static enum outcome send_parcel(struct destination *destination, const struct parcel *parcel,
                                struct error *err)
{
    struct sender *sender = destination->state;
    struct unpacked unpacked = {0};
    enum outcome outcome = os_monotonic_ns() - sender->prepared_ns > PREPARE_AGAIN_NS
                               ? prepare(destination, err)
                               : OUTCOME_DONE;
    if (outcome == OUTCOME_DONE && unpack(&parcel->bytes, &unpacked)) {
        outcome = deliver(sender, &unpacked, err);
        if (outcome != OUTCOME_DONE)
            destination->retry_after_ns = sender->store.retry_after_ns;
    } else if (outcome == OUTCOME_DONE) {
        error_set(err, NULL, "parcel %s is damaged, or a later clrsight packed it", parcel->id);
        outcome = OUTCOME_NEVER;
    }
    buffer_free(&unpacked.plain);
    ARRAY_FREE(unpacked.frames);
    ARRAY_FREE(unpacked.paths);
    ARRAY_FREE(unpacked.sites);
    return outcome;
}

static bool read_shards(struct layout *layout, const struct client *client,
                        const struct arguments *arguments, struct error *err)
{
    ARRAY_EACH (argument, arguments->flags) {
        struct url url;
        if (!text_equal(argument->flag->name, "--shard"))
            continue;
        if (!layout->cluster)
            return error_usage(err, "Add --cluster NAME.", "--shard names a server of a cluster");
        if (!url_parse(argument->value, &url, err))
            return false;
        if (url.secure != client->url.secure)
            return error_usage(
                err, "Use https for all, or for none.",
                "--shard and --url differ in their scheme, and get the same credentials");
        need(ARRAY_PUSH(layout->shards, url));
    }
    return true;
}

static bool open_sender(struct destination *destination, const struct arguments *arguments,
                        struct error *err)
{
    struct sender *sender = destination->state = need_zeroed(1, sizeof *sender);
    struct layout *layout = &sender->layout;
    const uint64_t day_ns = SECONDS_PER_DAY * NS_PER_SECOND;
    uint64_t retain_ns = 0;
    if (!store_open(&sender->store, &destination->client, arguments, err) ||
        !flags_duration(arguments, "--retain", &retain_ns, err))
        return false;
    layout->retain_days = retain_ns / day_ns;
    if (flags_find(arguments, "--retain") &&
        (!layout->retain_days || retain_ns % day_ns || layout->retain_days > MAX_RETAIN_DAYS))
        return error_usage(err, "Write --retain 14d.", "--retain takes whole days, from 1 to %d",
                           MAX_RETAIN_DAYS);
    layout->cluster = flags_value(arguments, "--cluster");
    if (layout->cluster && !store_is_name(layout->cluster, "_-."))
        return error_usage(err, "Use up to 64 letters, digits, underscores, hyphens and dots.",
                           "--cluster: '%s' is not a name", layout->cluster);
    snprintf(destination->place, sizeof destination->place, "%s", sender->store.database);
    return read_shards(layout, &destination->client, arguments, err);
}

static void close_sender(struct destination *destination)
{
    struct sender *sender = destination->state;
    if (!sender)
        return;
    forget(sender);
    ARRAY_FREE(sender->layout.shards);
    free(sender);
    destination->state = NULL;
}

const struct back_end clickhouse_back_end = {
    .name = "clickhouse",
    .flags = clickhouse_flags,
    .open = open_sender,
    .close = close_sender,
    .pack = clickhouse_pack,
    .pack_loss = clickhouse_pack_loss,
    .prepare = prepare,
    .send = send_parcel,
};
