/* What was pulled, as a recording: one merged process for each kin. */
#include "base/need.h"
#include "base/text.h"
#include "fleet/clickhouse/pull.h"
#include "fleet/moments.h"
#include "format/chunk.h"
#include "format/records.h"

/* Each process has caveats of its own, and a fleet has too many to read. */
enum { FULL_BYTES = CHUNK_MAX_PAYLOAD / 2, MAX_CAVEATS_OF_A_SORT = 5 };

struct scribe {
    const struct pulled *pulled;
    struct os_output *output;
    bool failed;
    struct chunk chunk;
    struct buffer definitions, activity, pending;
    struct buffer texts[6];
};

/* The numbers of one process. */
struct numbering {
    struct map frames, stacks;
    struct intern modules, libraries;
    uint64_t unnamed;
    struct map caveats; /* by subjects and whether they are partial: how many there were */
};

static void flush(struct scribe *scribe, uint32_t kind, struct buffer *payload)
{
    need(!payload->failed);
    if (!payload->size)
        return;
    scribe->chunk.kind = kind;
    chunk_seal(&scribe->chunk, payload);
    struct buffer *pending = &scribe->pending;
    chunk_add(pending, &scribe->chunk, payload->bytes);
    need(!pending->failed);
    scribe->chunk.sequence++;
    scribe->failed =
        scribe->failed || !os_output_write(scribe->output, pending->bytes, pending->size);
    buffer_clear(pending);
    buffer_clear(payload);
}

static void add(struct scribe *scribe, const struct record *record)
{
    bool is_activity = record->kind == RECORD_SUM;
    struct buffer *payload = is_activity ? &scribe->activity : &scribe->definitions;
    record_encode(record, payload);
    if (payload->size >= FULL_BYTES)
        flush(scribe, is_activity ? CHUNK_ACTIVITY : CHUNK_DEFINITIONS, payload);
}

static uint64_t owner_of(struct scribe *scribe, struct numbering *numbering, enum frame_kind kind,
                         bool is_users, const char *name)
{
    struct intern *owners = kind == FRAME_OTHER ? &numbering->libraries : &numbering->modules;
    struct buffer key = {0};
    size_t known = owners->all.count;
    buffer_printf(&key, "%d%s", is_users, name);
    uint64_t number = intern_number(owners, buffer_text(&key)) + 1;
    buffer_free(&key);
    if (number > known && kind == FRAME_OTHER)
        add(scribe, &(struct record){RECORD_LIBRARY, .library = {number, name}});
    else if (number > known)
        add(scribe, &(struct record){RECORD_MODULE,
                                     .module = {number, is_users ? 0 : MODULE_FRAMEWORK, name}});
    return number;
}

/* Each frame has a function of its own; the reader joins those that have the same names. */
static uint64_t frame_of(struct scribe *scribe, struct numbering *numbering, uint64_t id)
{
    enum { METHOD, MODULE, SOURCE, TYPE, NAME, SIGNATURE, TEXTS };
    const struct pulled *pulled = scribe->pulled;
    uint64_t number = map_get(&numbering->frames, id),
             offset = number ? 0 : map_get(&pulled->frame_rows, id);
    if (number)
        return number;
    need(map_put(&numbering->frames, id, number = numbering->frames.count + 1));
    add(scribe, &(struct record){RECORD_FRAME, .frame = {number, number}});
    if (!offset) {
        numbering->unnamed++;
        return number;
    }
    struct reader row =
        reader_of(pulled->frames.bytes + offset, pulled->frames.size - (size_t)offset);
    enum frame_kind kind = reader_byte(&row);
    bool is_users = reader_byte(&row);
    uint64_t line = reader_fixed(&row, 4);
    const char *texts[TEXTS];
    for (size_t i = 0; i < TEXTS; i++)
        texts[i] = row_text(&row, &scribe->texts[i]);
    struct function_record function = {number,
                                       kind == FRAME_MANAGED   ? FUNCTION_MANAGED
                                       : kind == FRAME_DYNAMIC ? FUNCTION_DYNAMIC
                                                               : FUNCTION_NATIVE,
                                       owner_of(scribe, numbering, kind, is_users, texts[MODULE]),
                                       0,
                                       texts[TYPE],
                                       texts[NAME],
                                       texts[SIGNATURE]};
    add(scribe, &(struct record){RECORD_FUNCTION, .function = function});
    if (function.kind == FUNCTION_NATIVE)
        add(scribe, &(struct record){RECORD_SYMBOL, .symbol = {number, texts[METHOD]}});
    if (*texts[SOURCE])
        add(scribe, &(struct record){RECORD_LINE, .line = {number, line, texts[SOURCE]}});
    return number;
}

static uint64_t stack_of(struct scribe *scribe, struct numbering *numbering, struct reader ids)
{
    uint64_t stack = 0;
    for (size_t at = ids.left; at; at -= 8) {
        uint64_t frame = frame_of(scribe, numbering, load_fixed(ids.next + at - 8, 8)),
                 parent = stack, key = map_pair((uint32_t)parent, (uint32_t)frame);
        if ((stack = map_get(&numbering->stacks, key)))
            continue;
        need(map_put(&numbering->stacks, key, stack = numbering->stacks.count + 1));
        add(scribe, &(struct record){RECORD_STACK, .stack = {stack, parent, frame}});
    }
    return stack;
}

PRINTF_LIKE(3, 4) static void own_up(struct scribe *scribe, uint64_t sort, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    add(scribe,
        &(struct record){RECORD_CAVEAT, .caveat = {sort / 2, sort % 2, buffer_text(&text)}});
    buffer_free(&text);
}

static void add_sum(struct scribe *scribe, struct numbering *numbering, const struct kin *kin,
                    const struct pulled_sum *sum)
{
    const struct pulled *pulled = scribe->pulled;
    uint64_t offset = map_get(&pulled->site_rows, sum->site);
    struct sum_record record = {sum->site % SITE_KINDS,
                                0,
                                0,
                                sum->value,
                                sum->events,
                                sum->extra,
                                "(unknown)",
                                "(unknown)"};
    if (offset) {
        struct reader row =
            reader_of(pulled->sites.bytes + offset, pulled->sites.size - (size_t)offset);
        struct site_row site = site_row_take(&row);
        record.stack = stack_of(scribe, numbering, site.frames[0]);
        record.other = stack_of(scribe, numbering, site.frames[1]);
        record.type = row_text(&site.texts, &scribe->texts[0]);
        record.message = row_text(&site.texts, &scribe->texts[1]);
    }
    numbering->unnamed += !offset;
    if (record.kind != SITE_CAVEAT) {
        add(scribe, &(struct record){RECORD_SUM, .sum = record});
        return;
    }
    uint64_t count = map_get(&numbering->caveats, sum->extra) + 1;
    need(map_put(&numbering->caveats, sum->extra, count));
    if (count <= MAX_CAVEATS_OF_A_SORT)
        own_up(scribe, sum->extra, "in %s of %s interval%s of %s: %s",
               units_count(sum->events).text, units_count(kin->size.intervals).text,
               units_plural(kin->size.intervals), kin->service, record.message);
}

static void add_process(struct scribe *scribe, const struct kin *kin, const struct span *span,
                        uint64_t number)
{
    struct buffer command = {0};
    buffer_printf(&command, "%s process%s of version %s, watched for %s in all",
                  units_count(kin->size.processes).text, kin->size.processes == 1 ? "" : "es",
                  kin->version, units_duration(kin->size.watched_ns).text);
    for (const struct label *label = span->labels.items;
         label < span->labels.items + span->labels.count; label++) {
        if (!text_equal(label->key, "service") && !text_equal(label->key, "version"))
            buffer_printf(&command, ", %s=%s", label->key, label->value);
    }
    struct process_record process = {
        number,       0,           kin->from_unix_ns, kin->service,    buffer_text(&command),
        kin->runtime, kin->probes, kin->options,      .attached = true};
    add(scribe, &(struct record){RECORD_PROCESS, .process = process});
    add(scribe, &(struct record){RECORD_MERGED, .merged = kin->size});
    add(scribe,
        &(struct record){RECORD_PROCESS_END, .process_end = {kin->to_unix_ns, END_FINISHED}});
    buffer_free(&command);
}

static void add_kin(struct scribe *scribe, const struct kin *kin, const struct span *span)
{
    const uint64_t of_all = (uint64_t)UINT32_MAX * 2;
    struct numbering numbering = {0};
    scribe->chunk.process = (uint64_t)(kin - scribe->pulled->kins.items) + 1;
    scribe->chunk.written = (struct clock_reading){kin->to_unix_ns, kin->to_unix_ns, NS_PER_SECOND};
    add_process(scribe, kin, span, scribe->chunk.process);
    ARRAY_EACH (sum, kin->sums)
        add_sum(scribe, &numbering, kin, sum);
    for (size_t i = 0; i < numbering.caveats.capacity; i++) {
        struct map_entry sort = numbering.caveats.entries[i];
        if (sort.value > MAX_CAVEATS_OF_A_SORT)
            own_up(scribe, sort.key,
                   "%s has %s more such warnings; pull with --label host=NAME for those of one "
                   "machine",
                   kin->service, units_count(sort.value - MAX_CAVEATS_OF_A_SORT).text);
    }
    if (numbering.unnamed)
        own_up(scribe, of_all + 1,
               "%s stacks or frames of %s are not in the database; their sums are here without "
               "their names",
               units_count(numbering.unnamed).text, kin->service);
    if (scribe->pulled->kept_since)
        own_up(scribe, of_all + 1, "what was pushed before %s is past its retention time, and gone",
               moment_text(scribe->pulled->kept_since).text);
    flush(scribe, CHUNK_DEFINITIONS, &scribe->definitions);
    flush(scribe, CHUNK_ACTIVITY, &scribe->activity);
    map_free(&numbering.frames);
    map_free(&numbering.stacks);
    map_free(&numbering.caveats);
    intern_free(&numbering.modules);
    intern_free(&numbering.libraries);
}

bool pulled_write(const struct pulled *pulled, const struct span *span, struct os_output *output,
                  struct error *err)
{
    struct scribe scribe = {pulled, output};
    file_header_add(&scribe.pending);
    /* Times count from the start of the first process. */
    const struct kin *first = pulled->kins.items;
    ARRAY_EACH (kin, pulled->kins)
        first = kin->from_unix_ns < first->from_unix_ns ? kin : first;
    add_kin(&scribe, first, span);
    ARRAY_EACH (kin, pulled->kins) {
        if (kin != first)
            add_kin(&scribe, kin, span);
    }
    scribe.chunk.process = 0;
    ARRAY_EACH (loss, pulled->losses)
        add(&scribe, &(struct record){RECORD_NOTICE, .notice = {NOTICE_ALL, *loss}});
    add(&scribe, &(struct record){RECORD_RECORDING_END});
    flush(&scribe, CHUNK_DEFINITIONS, &scribe.definitions);
    bool written = (!scribe.failed && os_output_publish(output)) ||
                   error_system(err, "Make room, or name another place with -o.",
                                "cannot write the recording");
    buffer_free(&scribe.definitions);
    buffer_free(&scribe.activity);
    buffer_free(&scribe.pending);
    for (size_t i = 0; i < COUNT_OF(scribe.texts); i++)
        buffer_free(&scribe.texts[i]);
    return written;
}
