#include "fleet/clickhouse/pack.h"

#include "base/need.h"
#include "fleet/clickhouse/store.h"
#include "fleet/clickhouse/tally.h"

#include <zlib.h>

enum { PARCEL_INTERVALS = 60, PARCEL_SUMS = 200 * 1000 };

/* A file is always cut in the same places, so that two copies of one recording, or one that has
 * grown since, have intervals in common and none that only overlap. */
#define FILE_INTERVAL_NS (60 * NS_PER_SECOND)

struct section {
    struct buffer bytes;
    struct map numbers; /* by place in the sites, plus 1 */
};

struct packer {
    struct sites *sites;
    const struct process *process;
    struct labels labels;
    uint64_t process_id, kin;
    struct buffer description; /* the columns from `pid` to `options` */
    struct section frames, paths, named;
    struct buffer rows, identity;
    ARRAY(uint32_t) unnumbered;
};

static void add_block(struct buffer *out, const struct buffer *block)
{
    need(!block->failed);
    buffer_add_varint(out, block->size);
    buffer_add(out, block->bytes, block->size);
}

static void add_labels(struct buffer *row, const struct labels *labels)
{
    buffer_add_varint(row, labels->count);
    for (const struct label *label = labels->items; label < labels->items + labels->count;
         label++) {
        buffer_add_varint(row, strlen(label->key) + 1 + strlen(label->value));
        buffer_printf(row, "%s=%s", label->key, label->value);
    }
}

static uint64_t take_number(struct section *section, uint32_t place)
{
    uint64_t number = section->numbers.count + 1;
    need(map_put(&section->numbers, place, number));
    return number;
}

static uint64_t number_frame(struct packer *packer, uint32_t place)
{
    const struct site_frame *frame = &packer->sites->frames.items[place];
    uint64_t number = map_get(&packer->frames.numbers, place);
    if (number)
        return number - 1;
    buffer_add_fixed(&packer->frames.bytes, frame->id, 8);
    add_block(&packer->frames.bytes,
              &(struct buffer){packer->sites->rows.bytes + frame->offset, frame->size});
    return take_number(&packer->frames, place) - 1;
}

static uint64_t number_path(struct packer *packer, uint32_t place)
{
    const struct site_path *paths = packer->sites->paths.items;
    uint64_t number = 0;
    for (; place && !(number = map_get(&packer->paths.numbers, place)); place = paths[place].parent)
        need(ARRAY_PUSH(packer->unnumbered, place));
    while (packer->unnumbered.count) {
        place = packer->unnumbered.items[--packer->unnumbered.count];
        buffer_add_varint(&packer->paths.bytes, number);
        buffer_add_varint(&packer->paths.bytes, number_frame(packer, paths[place].frame));
        number = take_number(&packer->paths, place);
    }
    return number;
}

static void name_sites(struct packer *packer, const struct site_sums *sums)
{
    struct buffer *out = &packer->named.bytes, texts = {0};
    ARRAY_EACH (sum, *sums) {
        if (map_get(&packer->named.numbers, sum->site))
            continue;
        const struct site *site = &packer->sites->all.items[sum->site];
        take_number(&packer->named, sum->site);
        buffer_add_fixed(out, site->id, 8);
        buffer_add_varint(out, number_path(packer, site->path));
        buffer_add_varint(out, number_path(packer, site->other_path));
        buffer_clear(&texts);
        row_add_text(&texts, site->type);
        row_add_text(&texts, site->message);
        add_block(out, &texts);
    }
    buffer_free(&texts);
}

/* `first` may be NULL. */
static void add_array(struct buffer *row, const struct site_sum *first,
                      const struct site_sums *sums, size_t offset, size_t size)
{
    buffer_add_varint(row, sums->count + (first != NULL));
    if (first)
        buffer_add_fixed(row, *(const uint64_t *)((const char *)first + offset), size);
    ARRAY_EACH (sum, *sums)
        buffer_add_fixed(row, *(const uint64_t *)((const char *)sum + offset), size);
}

static uint64_t day_of(uint64_t unix_ns)
{
    return unix_ns / NS_PER_SECOND / SECONDS_PER_DAY;
}

static void add_interval(struct packer *packer, const struct interval *interval)
{
    const uint64_t identity[] = {packer->process_id, packer->process->start_ticks,
                                 interval->number};
    struct site_sum own = {sites_hash(identity, sizeof identity) / SITE_KINDS * SITE_KINDS +
                               SITE_INTERVAL,
                           .value = interval->duration_ns, .events = 1};
    uint64_t time = interval->start_unix_ns / NS_PER_SECOND;
    struct buffer *row = &packer->rows;
    buffer_add_fixed(row, day_of(interval->start_unix_ns), 2);
    buffer_add_fixed(row, time - time % SECONDS_PER_HOUR, 4);
    buffer_add_fixed(row, time, 4);
    const uint64_t numbers[] = {own.id, packer->process_id, packer->kin, interval->start_unix_ns,
                                interval->duration_ns};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_add_fixed(row, numbers[i], 8);
    buffer_add(row, packer->description.bytes, packer->description.size);
    add_array(row, &own, &interval->sums, offsetof(struct site_sum, id), 8);
    add_array(row, &own, &interval->sums, offsetof(struct site_sum, value), 8);
    add_array(row, &own, &interval->sums, offsetof(struct site_sum, events), 8);
    add_array(row, &own, &interval->sums, offsetof(struct site_sum, extra), 8);
    add_array(row, NULL, &interval->memory, offsetof(struct site_sum, id), 8);
    add_array(row, NULL, &interval->memory, offsetof(struct site_sum, value), 8);
    add_array(row, NULL, &interval->memory, offsetof(struct site_sum, extra), 8);
    add_array(row, NULL, &interval->memory, offsetof(struct site_sum, events), 1);
    name_sites(packer, &interval->sums);
    name_sites(packer, &interval->memory);
    buffer_add_fixed(&packer->identity, own.id, 8);
    buffer_add_fixed(&packer->identity, own.value, 8);
}

static void seal(struct buffer *plain, struct buffer *bytes)
{
    uLongf size = compressBound((uLong)plain->size), room = size;
    buffer_add_byte(bytes, PARCEL_VERSION);
    buffer_add_varint(bytes, plain->size);
    uint8_t *to = buffer_extend(bytes, size);
    need(to && !plain->failed &&
         compress2(to, &size, plain->bytes, (uLong)plain->size, Z_BEST_SPEED) == Z_OK);
    bytes->size -= room - size;
    buffer_free(plain);
}

static void move_section(struct buffer *plain, struct section *section)
{
    need(!section->bytes.failed);
    buffer_add_varint(plain, section->numbers.count);
    buffer_add(plain, section->bytes.bytes, section->bytes.size);
    buffer_free(&section->bytes);
    map_free(&section->numbers);
    *section = (struct section){0};
}

static bool ship(struct packer *packer, const struct interval *first, const struct interval *last,
                 struct parcel_sink sink, struct error *err)
{
    struct parcel parcel = {.from_unix_ns = first->start_unix_ns,
                            .to_unix_ns = last->start_unix_ns + last->duration_ns};
    struct buffer plain = {0};
    for (const struct interval *interval = first; interval <= last; interval++)
        add_interval(packer, interval);
    parcel_name(parcel.id, packer->identity.bytes, packer->identity.size);
    buffer_add_fixed(&plain, day_of(first->start_unix_ns), 2);
    move_section(&plain, &packer->frames);
    move_section(&plain, &packer->paths);
    move_section(&plain, &packer->named);
    add_block(&plain, &packer->rows);
    add_block(&plain, &(struct buffer){0});
    buffer_clear(&packer->rows);
    buffer_clear(&packer->identity);
    bool fits = plain.size <= PARCEL_MAX_PLAIN_BYTES;
    if (fits)
        seal(&plain, &parcel.bytes);
    bool taken = fits && parcel.bytes.size <= PARCEL_MAX_BYTES
                     ? sink.take(sink.context, &parcel, &packer->labels, err)
                     : error_set(err, "Sample less often, or use a shorter --interval.",
                                 "the stacks of one interval of process %" PRIu64
                                 " pass the limit of 64 MiB",
                                 packer->process->pid);
    buffer_free(&plain);
    buffer_free(&parcel.bytes);
    return taken;
}

/* Only those that tell what a sample stands for. Others may have paths and names in them. */
static void add_options(struct buffer *out, const struct process *process)
{
    static const char *const wanted[] = {"--cpu",        "--cpu=*", "--alloc", "--alloc=*",
                                         "--exceptions", "--locks", NULL};
    struct words words = {0};
    struct buffer kept = {0};
    words_split(&words, process->options);
    ARRAY_EACH (word, words) {
        if (text_matches_any(wanted, *word))
            buffer_printf(&kept, "%s%s", kept.size ? " " : "", *word);
    }
    row_add_text(out, buffer_text(&kept));
    buffer_free(&kept);
    words_free(&words);
}

/* Processes are kin if their sums may be added and shown as those of one. */
static void describe(struct packer *packer)
{
    const struct process *process = packer->process;
    struct buffer *out = &packer->description, probes = {0};
    tally_list_probes(process, &probes);
    buffer_add_fixed(out, process->pid, 4);
    size_t names = out->size;
    row_add_text(out, labels_value(&packer->labels, "service"));
    row_add_text(out, labels_value(&packer->labels, "version"));
    size_t labels = out->size;
    add_labels(out, &packer->labels);
    size_t manner = out->size;
    row_add_text(out, process->runtime);
    row_add_text(out, buffer_text(&probes));
    add_options(out, process);
    need(!out->failed);
    const uint64_t kin[] = {sites_hash(out->bytes + names, labels - names),
                            sites_hash(out->bytes + manner, out->size - manner)},
                   own[] = {process->key, sites_hash(out->bytes, manner)};
    packer->kin = sites_hash(kin, sizeof kin);
    packer->process_id = sites_hash(own, sizeof own);
    buffer_free(&probes);
}

static bool pack_process(struct packer *packer, const struct tally_sheet *intervals,
                         struct parcel_sink sink, struct error *err)
{
    const struct interval *first = intervals->items, *end = ARRAY_END(*intervals);
    bool taken = true;
    describe(packer);
    for (const struct interval *next; taken && first < end; first = next) {
        size_t sums = first->sums.count;
        for (next = first + 1; next < end && next - first < PARCEL_INTERVALS &&
                               (sums += next->sums.count) <= PARCEL_SUMS &&
                               day_of(next->start_unix_ns) == day_of(first->start_unix_ns);)
            next++;
        taken = ship(packer, first, next - 1, sink, err);
    }
    buffer_free(&packer->description);
    buffer_free(&packer->rows);
    buffer_free(&packer->identity);
    ARRAY_FREE(packer->unnumbered);
    return taken;
}

static bool has_profile(const struct process *process, const struct tally_sheet *intervals)
{
    struct buffer probes = {0};
    tally_list_probes(process, &probes);
    bool has = probes.size || ARRAY_LAST(*intervals).memory.count;
    buffer_free(&probes);
    return has;
}

bool clickhouse_pack(UNUSED const struct destination *destination, const struct shipment *shipment,
                     struct parcel_sink sink, struct error *err)
{
    struct sites sites = {shipment->recording};
    bool taken = true, any = false;
    for (size_t i = 0; taken && i < shipment->recording->processes.count; i++) {
        struct process *process = shipment->recording->processes.items[i];
        struct packer packer = {&sites, process, *shipment->labels};
        struct tally_sheet intervals = {0};
        labels_complete(&packer.labels, process->name);
        taken = tally_process(&intervals, &sites, process,
                              shipment->interval_ns ? FILE_INTERVAL_NS : 0, err);
        if (taken && has_profile(process, &intervals)) {
            any = true;
            taken = pack_process(&packer, &intervals, sink, err);
        }
        tally_sheet_free(&intervals);
    }
    sites_free(&sites);
    return taken && (any || error_set(err, "Record with --cpu, --alloc, --exceptions or --locks.",
                                      "this recording has no profile that can be pushed"));
}

void clickhouse_pack_loss(UNUSED const struct destination *destination, const struct loss *loss,
                          struct buffer *bytes)
{
    struct buffer plain = {0}, row = {0};
    buffer_add_fixed(&row, day_of(loss->to_unix_ns), 2);
    buffer_add_fixed(&row, sites_hash(loss->id, strlen(loss->id)), 8);
    buffer_add_fixed(&row, loss->from_unix_ns / NS_PER_SECOND, 4);
    buffer_add_fixed(&row, loss->to_unix_ns / NS_PER_SECOND, 4);
    buffer_add_fixed(&row, loss->parcels, 8);
    add_labels(&row, &loss->labels);
    row_add_text(&row, loss->why);
    buffer_add_fixed(&plain, day_of(loss->to_unix_ns), 2);
    buffer_add(&plain, (uint8_t[4]){0}, 4); /* no frames, paths, sites or intervals */
    add_block(&plain, &row);
    seal(&plain, bytes);
    buffer_free(&row);
}
