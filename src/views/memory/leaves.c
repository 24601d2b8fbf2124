#include "views/memory/leaves.h"

#include "base/need.h"
#include "model/heap/totals.h"
#include "views/memory/trend.h"

#define IN_USE "malloc/in_use"
#define HEAPS "malloc/heaps" /* of Windows, in use or not */

static struct leaf *leaf_at(struct leaves *leaves, const char *path)
{
    uint32_t place = intern_number(&leaves->paths, path);
    need(place < leaves->all.count ||
         ARRAY_PUSH(leaves->all, (struct leaf){leaves->paths.all.items[place]}));
    return &leaves->all.items[place];
}

static void add(struct leaves *leaves, const char *path, uint64_t resident, uint64_t committed)
{
    struct leaf *leaf = leaf_at(leaves, path);
    leaf->resident += resident;
    leaf->committed += committed;
}

/* Moves as much of that as the part has. */
static void carve(struct leaves *leaves, struct memory_part_record *part, const char *path,
                  uint64_t resident, uint64_t committed)
{
    resident = MIN(resident, part->resident);
    committed = MIN(committed, part->committed);
    part->resident -= resident;
    part->committed -= committed;
    add(leaves, path, resident, committed);
}

static const char *path_of_maker(const struct process_memory *memory, const char *group,
                                 uint64_t stack, struct buffer *path)
{
    struct shown_stack shown = {0};
    struct maker maker = maker_of(memory->recording, stack, &shown);
    buffer_clear(path);
    buffer_printf(path, "%s/%s", group, maker.context);
    if (!text_equal(maker.context, "runtime")) {
        buffer_add_byte(path, '/');
        for (const char *at = maker.method; *at; at++)
            buffer_add_byte(path, *at == '/' ? '|' : (uint8_t)*at);
    }
    ARRAY_FREE(shown);
    return buffer_text(path);
}

static void add_malloc(struct leaves *leaves, const struct process_memory *memory,
                       struct memory_part_record part, struct buffer *path)
{
    ARRAY_EACH (sum, memory->listing.sums) {
        if (sum->kind == RESOURCE_MALLOC)
            carve(leaves, &part, path_of_maker(memory, IN_USE, sum->stack, path), sum->resident,
                  sum->bytes);
    }
    add(leaves, text_equal(part.path, HEAPS) ? HEAPS : IN_USE "/untracked", part.resident,
        part.committed);
}

static bool count_live(const struct process_memory *memory, const struct snapshot *snapshot,
                       struct caveats *caveats, uint64_t bytes[HEAP_FROZEN])
{
    struct heap heap;
    struct error err;
    bool loaded = heap_load(&heap, memory->recording, snapshot, HEAP_SHAPE, caveats, &err);
    if (!loaded)
        caveats_warn(caveats, "dead objects count as live: %s", err.message);
    uint8_t *fates = loaded ? heap_fates(&heap) : NULL;
    if (loaded)
        heap_add_up_generations(&heap, fates, bytes);
    free(fates);
    heap_free(&heap);
    return loaded;
}

static void split_generation(struct leaves *leaves, struct memory_part_record *part,
                             const uint64_t live[HEAP_FROZEN], struct buffer *path)
{
    for (size_t generation = 0; generation < HEAP_FROZEN; generation++) {
        if (!text_starts(part->path, "managed/") ||
            !text_equal(part->path + strlen("managed/"), heap_generation_name(generation)))
            continue;
        /* A large array may have pages that were never touched; dead ones are taken to be alike. */
        uint64_t dead = part->committed - MIN(part->committed, live[generation]);
        double share =
            (double)MIN(part->resident, part->committed) / (double)MAX(part->committed, 1);
        buffer_clear(path);
        buffer_printf(path, "managed/free/%s", heap_generation_name(generation));
        carve(leaves, part, buffer_text(path), (uint64_t)MIN((double)dead * share, 4e18), dead);
    }
}

void leaves_add_map(struct leaves *leaves, const struct process_memory *memory,
                    const struct snapshot *snapshot, struct caveats *caveats)
{
    uint64_t live[HEAP_FROZEN] = {0}, sum = 0;
    bool knows_live = snapshot && count_live(memory, snapshot, caveats, live);
    struct buffer path = {0};
    ARRAY_EACH (each, memory->tree.parts) {
        struct memory_part_record part = *each;
        sum += part.resident;
        if (knows_live)
            split_generation(leaves, &part, live, &path);
        if ((text_equal(part.path, IN_USE) || text_equal(part.path, HEAPS)) &&
            memory->listing.record.flags)
            add_malloc(leaves, memory, part, &path);
        else
            add(leaves,
                text_equal(part.path, "mmap") || text_equal(part.path, "virtual_alloc")
                    ? path_of_maker(memory, part.path, part.stack, &path)
                    : part.path,
                part.resident, part.committed);
    }
    ARRAY_EACH (leaf, leaves->all)
        leaf->lacks_resident |=
            memory->tree.record.flags & MAP_NO_PAGES && !text_equal(leaf->path, "unidentified");
    /* More than 0 only where records were lost, which has been said. */
    add(leaves, "unidentified",
        memory->tree.record.resident - MIN(sum, memory->tree.record.resident), 0);
    buffer_free(&path);
}

void leaves_add_sample(struct leaves *leaves, const struct memory_sample_record *sample)
{
    for (enum sample_part part = 0; part < PART_COUNT; part++) {
        char path[32];
        snprintf(path, sizeof path, "%s/undivided", sample_part_name(part));
        struct leaf *leaf = leaf_at(leaves, part == PART_OTHER ? "unidentified" : path);
        leaf->resident += sample_part_bytes(sample, part);
        leaf->lacks_committed = true;
    }
}

void leaves_add_sum(struct leaves *leaves, const struct sum_record *sum)
{
    add(leaves, sum->type, sum->value, sum->extra);
    struct leaf *leaf = leaf_at(leaves, sum->type);
    leaf->lacks_resident |= (sum->events & SUM_LACKS_RESIDENT) != 0;
    leaf->lacks_committed |= (sum->events & SUM_LACKS_COMMITTED) != 0;
}

bool leaves_share_group(const struct leaf *a, const struct leaf *b)
{
    size_t length = leaf_group_length(a);
    return length == leaf_group_length(b) && memcmp(a->path, b->path, length) == 0;
}

static int by_size(const void *left, const void *right)
{
    const struct leaf *a = left, *b = right;
    if (a->group_resident != b->group_resident)
        return COMPARE(b->group_resident, a->group_resident);
    if (!leaves_share_group(a, b)) {
        int order = memcmp(a->path, b->path, MIN(leaf_group_length(a), leaf_group_length(b)));
        return order ? order : COMPARE(leaf_group_length(a), leaf_group_length(b));
    }
    if (a->lacks_resident && b->lacks_resident && a->committed != b->committed)
        return COMPARE(b->committed, a->committed);
    return a->resident != b->resident ? COMPARE(b->resident, a->resident)
                                      : strcmp(a->path, b->path);
}

void leaves_sort(struct leaves *leaves)
{
    struct map groups = {0}; /* twice the bytes, plus 1 */
    size_t kept = 0;
    ARRAY_EACH (leaf, leaves->all) {
        uint64_t key = text_hash(leaf->path, leaf_group_length(leaf));
        need(map_put(&groups, key, (map_get(&groups, key) + 2 * leaf->resident) | 1));
        if (leaf->resident || leaf->committed || text_equal(leaf->path, "unidentified"))
            leaves->all.items[kept++] = *leaf;
    }
    leaves->all.count = kept;
    ARRAY_EACH (leaf, leaves->all)
        leaf->group_resident = map_get(&groups, text_hash(leaf->path, leaf_group_length(leaf))) / 2;
    map_free(&groups);
    ARRAY_SORT(leaves->all, by_size);
}

uint64_t leaves_under(const struct leaves *leaves, const char *prefix)
{
    uint64_t bytes = 0;
    ARRAY_EACH (leaf, leaves->all)
        bytes += text_starts(leaf->path, prefix) ? leaf->resident : 0;
    return bytes;
}

void leaves_free(struct leaves *leaves)
{
    ARRAY_FREE(leaves->all);
    intern_free(&leaves->paths);
}
