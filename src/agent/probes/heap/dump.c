#include "agent/probes/heap/dump.h"

#include "agent/runtime.h"

bool dump_fail(struct dump *dump, const char *why)
{
    if (!dump->failed)
        error_set(dump->err, "Try again.", "%s", why);
    dump->failed = true;
    return false;
}

bool dump_fail_by_layout(struct dump *dump)
{
    if (!dump->failed)
        error_set(dump->err, "Use a newer clrsight.", "the runtime " OBJECTS_OTHER_LAYOUT);
    dump->failed = true;
    return false;
}

void dump_flush(struct dump *dump, enum block_kind kind)
{
    struct block *block = &dump->blocks[kind];
    if (block->size && !dump->failed)
        dump->failed = !dump->deliver(dump->context, kind, block->bytes, block->size);
    block->size = 0;
}

void dump_record(struct dump *dump, struct record record)
{
    struct block *block = &dump->blocks[BLOCK_RECORDS];
    buffer_clear(&dump->encoded);
    record_encode(&record, &dump->encoded);
    if (!dump_need(dump, !dump->encoded.failed))
        return;
    if (dump->encoded.size > sizeof block->bytes - block->size)
        dump_flush(dump, BLOCK_RECORDS);
    memcpy(block->bytes + block->size, dump->encoded.bytes, dump->encoded.size);
    block->size += dump->encoded.size;
}

/* Some versions of the runtime list frozen regions among the GC's too. */
const struct clr_generation_range *dump_region_of(const struct dump *dump, uintptr_t address)
{
    ARRAY_EACH (region, dump->frozen) {
        if (address - region->start < region->used)
            return region;
    }
    return regions_find(&dump->regions, address);
}

static void write_region(struct dump *dump, const struct clr_generation_range *region,
                         struct heap_cursor *cursor)
{
    struct heap_region_record record = {region->start, region->used, region->reserved,
                                        region->generation};
    dump_record(dump, (struct record){RECORD_HEAP_REGION, .heap_region = record});
    walk_region(dump, region, cursor);
}

static void write_age(struct dump *dump, uintptr_t start, size_t size, uint32_t stream)
{
    dump_record(dump, (struct record){RECORD_HEAP_AGE, .heap_age = {start, size, stream}});
}

/* A type that has no number has no instances, nor has any that derives from it. */
static void write_subject(struct dump *dump)
{
    struct heap_root_record record = {HEAP_ROOT_SUBJECT, 0, dump->subject_object,
                                      map_get(&dump->numbers, dump->subject)};
    dump_record(dump, (struct record){RECORD_HEAP_ROOT, .heap_root = record});
}

void dump_write(struct dump *dump)
{
    if (!dump->roots)
        dump_fail(dump, "the runtime reported no roots");
    if (dump->failed)
        return;
    loaded_find(dump);
    fields_index_structs(dump);
    (runtime_is_charted() ? statics_write : asked_statics_write)(dump);
    roots_write_stacks(dump);
    struct heap_cursor cursor = {0};
    ARRAY_EACH (region, dump->regions) {
        if (dump_region_of(dump, region->start) == region)
            write_region(dump, region, &cursor);
    }
    ARRAY_EACH (region, dump->frozen)
        write_region(dump, region, &cursor);
    types_write(dump);
    contexts_write(dump);
    if (dump->subject)
        write_subject(dump);
    ARRAY_EACH (stretch, dump->ages->known)
        write_age(dump, stretch->start, stretch->end - stretch->start, stretch->stream);
    ARRAY_EACH (sample, dump->samples)
        dump_record(dump, (struct record){RECORD_HEAP_SAMPLE, .heap_sample = *sample});
    ARRAY_EACH (object, dump->disposed)
        dump_record(dump, (struct record){RECORD_HEAP_DISPOSED, .heap_disposed = {*object}});
    for (enum block_kind kind = 0; kind < BLOCK_KINDS; kind++)
        dump_flush(dump, kind);
}

void dump_free(struct dump *dump)
{
    for (size_t i = 0; i < dump->shapes.capacity; i++)
        free((void *)(uintptr_t)dump->shapes.entries[i].value);
    struct map *maps[] = {&dump->named,  &dump->stores,    &dump->structs, &dump->numbers,
                          &dump->shapes, &dump->described, &dump->keepers, &dump->listed};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    ARRAY_FREE(dump->threads);
    ARRAY_FREE(dump->samples);
    ARRAY_FREE(dump->disposed);
    ARRAY_FREE(dump->regions);
    ARRAY_FREE(dump->frozen);
    ARRAY_FREE(dump->stack_roots);
    ARRAY_FREE(dump->loaded);
    ARRAY_FREE(dump->numbered);
    ARRAY_FREE(dump->references);
    ARRAY_FREE(dump->contexts);
    buffer_free(&dump->encoded);
    free(dump);
}
