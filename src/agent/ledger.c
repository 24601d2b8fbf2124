#include "agent/ledger.h"

#include "agent/handles.h"
#include "agent/runtime.h"
#include "base/aligned.h"
#include "base/map.h"
#include "os/thread.h"

/* A thread allocates from 8 KiB of its own at a time, and so stays with one shard for a while. */
enum { SHARD_BITS = 5, SHARDS = 1 << SHARD_BITS, STRETCH_BITS = 13 };

/* With fewer young objects, looking at all is cheaper than asking which have grown old. */
enum { MIN_TO_AGE = 1024 };

/* An entry is an origin, with this bit once the object is disposed. */
#define DISPOSED (UINT64_C(1) << 63)

struct tally {
    ARRAY(struct disposables_record) sums;
    struct map places; /* by origin, plus 1 */
};

struct shard {
    _Alignas(64) os_mutex lock;
    struct map fresh, followed; /* entries by address: without a handle, and with one */
    struct tally tally;
};

struct followed {
    uintptr_t handle, address;
    uint64_t entry; /* while it is between two addresses */
};

struct ledger {
    struct shard shards[SHARDS];
    bool keeps_disposed;
    _Atomic bool overflowed;

    /* Used only while the program is stopped. The first `old_count` are in generation 2. */
    ARRAY(struct followed) handles;
    size_t old_count;
};

struct ledger *ledger_create(bool keeps_disposed)
{
    struct ledger *ledger = aligned_new(_Alignof(struct ledger), sizeof *ledger);
    if (!ledger)
        return NULL;
    *ledger = (struct ledger){.keeps_disposed = keeps_disposed};
    for (size_t i = 0; i < SHARDS; i++)
        ledger->shards[i] = (struct shard){OS_MUTEX_INIT};
    return ledger;
}

static void tally_free(struct tally *tally)
{
    ARRAY_FREE(tally->sums);
    map_free(&tally->places);
}

void ledger_destroy(struct ledger *ledger)
{
    ARRAY_EACH (followed, ledger->handles)
        handles_destroy(followed->handle);
    ARRAY_FREE(ledger->handles);
    for (struct shard *shard = ledger->shards; shard < ledger->shards + SHARDS; shard++) {
        map_free(&shard->fresh);
        map_free(&shard->followed);
        tally_free(&shard->tally);
    }
    aligned_free(ledger);
}

static size_t shard_of(uintptr_t object)
{
    return (object >> STRETCH_BITS) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SHARD_BITS);
}

static struct shard *lock_shard(struct ledger *ledger, uintptr_t object)
{
    struct shard *shard = &ledger->shards[shard_of(object)];
    os_lock(&shard->lock);
    return shard;
}

static void count(struct ledger *ledger, struct tally *tally, uint64_t origin, enum fate fate,
                  uint64_t more)
{
    uint64_t place = map_get(&tally->places, origin);
    struct disposables_record first = {0, (uint32_t)origin, origin >> 32};
    first.counts[fate] = more;
    if (place && place <= tally->sums.count)
        tally->sums.items[place - 1].counts[fate] += more;
    else if (!ARRAY_PUSH(tally->sums, first))
        ledger->overflowed = true;
    else
        map_put(&tally->places, origin, tally->sums.count);
}

bool ledger_has(struct ledger *ledger, uintptr_t object)
{
    struct shard *shard = lock_shard(ledger, object);
    bool has = map_get(&shard->fresh, object) || map_get(&shard->followed, object);
    os_unlock(&shard->lock);
    return has;
}

static void add(struct ledger *ledger, uintptr_t object, uint64_t entry)
{
    struct shard *shard = lock_shard(ledger, object);
    if (shard->fresh.count + shard->followed.count >= LEDGER_MAX_OBJECTS / SHARDS ||
        !map_put(&shard->fresh, object, entry))
        ledger->overflowed = true;
    else if (!(entry & DISPOSED))
        count(ledger, &shard->tally, entry, FATE_CREATED, 1);
    os_unlock(&shard->lock);
}

void ledger_add(struct ledger *ledger, uintptr_t object, struct origin_of origin)
{
    add(ledger, object, map_pair(origin.type, origin.stack));
}

void ledger_add_disposed(struct ledger *ledger, uintptr_t object)
{
    add(ledger, object, DISPOSED);
}

bool ledger_settle(struct ledger *ledger, uintptr_t object, enum fate fate)
{
    struct shard *shard = lock_shard(ledger, object);
    struct map *map = &shard->fresh;
    uint64_t entry = map_remove(map, object);
    if (!entry)
        entry = map_remove(map = &shard->followed, object);
    if (entry && !(entry & DISPOSED))
        count(ledger, &shard->tally, entry, fate, 1);
    if (entry && fate == FATE_DISPOSED && ledger->keeps_disposed &&
        !map_put(map, object, entry | DISPOSED))
        ledger->overflowed = true;
    os_unlock(&shard->lock);
    return entry;
}

static bool follow(struct ledger *ledger, struct shard *shard, struct map_entry fresh)
{
    struct followed followed = {.address = fresh.key};
    /* This kind of handle outlasts the finalizer, whose hook therefore finds the object. */
    return ARRAY_RESERVE(ledger->handles, ledger->handles.count + 1) &&
           handles_create(fresh.key, &followed.handle) && ARRAY_PUSH(ledger->handles, followed) &&
           map_put(&shard->followed, fresh.key, fresh.value);
}

void ledger_before_gc(struct ledger *ledger)
{
    for (struct shard *shard = ledger->shards; shard < ledger->shards + SHARDS; shard++) {
        for (size_t i = 0; shard->fresh.count && i < shard->fresh.capacity; i++) {
            if (shard->fresh.entries[i].value && !follow(ledger, shard, shard->fresh.entries[i]))
                ledger->overflowed = true;
        }
        map_free(&shard->fresh);
    }
}

/* Takes it out of the map if it has moved or died. Returns whether it is still to be followed. */
static bool lift(struct ledger *ledger, struct followed *followed)
{
    struct shard *shard = &ledger->shards[shard_of(followed->address)];
    uintptr_t target = handles_target(followed->handle);
    if (target == followed->address)
        return map_get(&shard->followed, target);
    followed->entry = map_remove(&shard->followed, followed->address);
    followed->address = target;
    if (!target && followed->entry && !(followed->entry & DISPOSED)) {
        os_lock(&shard->lock);
        count(ledger, &shard->tally, followed->entry, FATE_UNDISPOSED, 1);
        os_unlock(&shard->lock);
    }
    return target && followed->entry;
}

static int by_start(const void *left, const void *right)
{
    const struct clr_generation_range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static int by_holding(const void *address, const void *item)
{
    const struct clr_generation_range *range = item;
    uintptr_t at = *(const uintptr_t *)address;
    return at < range->start ? -1 : at - range->start >= range->used;
}

/* Sets aside those that only a full GC can move or collect. */
static void age(struct ledger *ledger)
{
    uint32_t room = 0, count = 0;
    COM_CALL(runtime.info, GetGenerationBounds, 0, &room, NULL);
    struct clr_generation_range *ranges = room ? calloc(room, sizeof *ranges) : NULL;
    if (ranges && COM_SUCCEEDS(runtime.info, GetGenerationBounds, room, &count, ranges) &&
        count <= room) {
        qsort(ranges, count, sizeof *ranges, by_start);
        struct followed *all = ledger->handles.items;
        for (size_t i = ledger->old_count; i < ledger->handles.count; i++) {
            struct followed one = all[i];
            const struct clr_generation_range *range =
                bsearch(&one.address, ranges, count, sizeof *ranges, by_holding);
            if (range && range->generation >= 2) {
                all[i] = all[ledger->old_count];
                all[ledger->old_count++] = one;
            }
        }
    }
    free(ranges);
}

static void shrink_map(struct map *map)
{
    struct map smaller = {0};
    if (map->count * 16 >= map->capacity)
        return;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].value &&
            !map_put(&smaller, map->entries[i].key, map->entries[i].value)) {
            map_free(&smaller);
            return;
        }
    }
    map_free(map);
    *map = smaller;
}

static void shrink(struct ledger *ledger)
{
    size_t room = 2 * ledger->handles.count + MIN_TO_AGE;
    struct followed *fewer = ledger->handles.capacity > 4 * room
                                 ? realloc(ledger->handles.items, room * sizeof *fewer)
                                 : NULL;
    if (fewer) {
        ledger->handles.items = fewer;
        ledger->handles.capacity = room;
    }
    for (size_t i = 0; i < SHARDS; i++)
        shrink_map(&ledger->shards[i].followed);
}

void ledger_after_gc(struct ledger *ledger, bool whole)
{
    if (whole)
        ledger->old_count = 0;
    struct followed *all = ledger->handles.items;
    size_t kept = ledger->old_count;
    for (size_t i = kept; i < ledger->handles.count; i++) {
        if (lift(ledger, &all[i]))
            all[kept++] = all[i];
        else
            handles_destroy(all[i].handle);
    }
    ledger->handles.count = kept;
    /* Only now, since one can have moved to where another was. */
    for (size_t i = ledger->old_count; i < kept; i++) {
        struct shard *shard = &ledger->shards[shard_of(all[i].address)];
        if (all[i].entry && !map_put(&shard->followed, all[i].address, all[i].entry))
            ledger->overflowed = true;
        all[i].entry = 0;
    }
    if (kept - ledger->old_count >= MIN_TO_AGE)
        age(ledger);
    shrink(ledger);
}

void ledger_drain(struct ledger *ledger, void (*report)(void *context, struct disposables_record),
                  void *context)
{
    struct tally whole = {0};
    for (struct shard *shard = ledger->shards; shard < ledger->shards + SHARDS; shard++) {
        os_lock(&shard->lock);
        struct tally part = shard->tally;
        shard->tally = (struct tally){0};
        os_unlock(&shard->lock);
        ARRAY_EACH (sum, part.sums) {
            for (enum fate fate = 0; fate < FATE_COUNT; fate++)
                count(ledger, &whole, sum->type << 32 | sum->stack, fate, sum->counts[fate]);
        }
        tally_free(&part);
    }
    ARRAY_EACH (sum, whole.sums)
        report(context, *sum);
    tally_free(&whole);
}

bool ledger_overflowed(const struct ledger *ledger)
{
    return ledger->overflowed;
}

void ledger_each_disposed(const struct ledger *ledger,
                          void (*visit)(void *context, uintptr_t object), void *context)
{
    ARRAY_EACH (followed, ledger->handles) {
        uint64_t entry =
            map_get(&ledger->shards[shard_of(followed->address)].followed, followed->address);
        if (entry & DISPOSED && handles_target(followed->handle))
            visit(context, handles_target(followed->handle));
    }
}
