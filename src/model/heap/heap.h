/* One snapshot, loaded: its types, its roots, and its objects as a graph. Objects are numbered from
 * 1 in the order of the file, dead ones among them; node 0 refers to what the roots hold. Notes and
 * contents stay in the file. Strings belong to the recording. */
#ifndef MODEL_HEAP_HEAP_H
#define MODEL_HEAP_HEAP_H

#include "format/heap.h"
#include "model/caveats.h"
#include "model/heap/addresses.h"
#include "model/heap/graph.h"

#define HEAP_MAX_EDGES (UINT32_MAX - 16) /* and objects */

struct heap_type {
    struct heap_type_record record;    /* the types that it names are in the table, or are 0 */
    const char *module;                /* or "" */
    uint32_t first_field, field_count; /* its own, by offset */
    uint32_t first_note, note_count;
    uint32_t keeps; /* an object, or 0 */
    bool is_users, is_delegate;
};

/* Paths start from the lowest rank that reaches an object. */
enum root_rank { RANK_STATIC, RANK_HANDLE, RANK_STACK, RANK_FINALIZER };

struct heap_root {
    const char *kind;              /* as in the column `root_kind` */
    const char *name;              /* a field or a method; else the kind, in words */
    const char *text, *short_text; /* how a path starts, with namespaces and without */
    enum root_rank rank;
    bool pins;
    uint64_t address; /* of its object */
    uint32_t object, order;
};

/* In place of a slot's offset. */
#define SLOT_NAMED UINT32_C(0xf0000000) /* plus a place in `named_slots` */
#define SLOT_DEPENDENT (UINT32_MAX - 1) /* from a weak table's key to its value */
#define SLOT_KEEPS UINT32_MAX           /* from an instance of a collectible type */

struct heap {
    struct recording *recording;
    const struct snapshot *snapshot;
    struct caveats *caveats;
    uint64_t word; /* see snapshot_word */

    struct graph graph;
    uint32_t *type_of, *small_size; /* by object */
    struct map large_sizes;
    struct addresses addresses;
    uint32_t *slots; /* by edge, if asked for: its offset in the object, in words */

    ARRAY(struct heap_type) types; /* 0 is the unknown type */
    ARRAY(struct heap_field_record) fields;
    ARRAY(struct heap_note_record) notes;
    ARRAY(struct heap_root) roots; /* by rank; one for each edge of node 0 */
    ARRAY(struct heap_root) named_slots;
    ARRAY(struct heap_root_record) dependents;
    ARRAY(struct heap_region_record) regions; /* by address */
    ARRAY(struct heap_age_record) ages;       /* by address */
    ARRAY(struct heap_sample_record) samples;
    ARRAY(struct heap_context_record) contexts;
    ARRAY(uint64_t) disposed;        /* addresses */
    struct heap_root_record subject; /* of kind HEAP_ROOT_SUBJECT, if it has one */
    bool damaged, has_newer_records;
    struct buffer chunk; /* that a scan is in */
};

enum heap_detail { HEAP_SHAPE, HEAP_WITH_SLOTS };

/* Of a damaged snapshot it loads what it can, and says so in `caveats`. Free it even on failure. */
bool heap_load(struct heap *heap, struct recording *recording, const struct snapshot *snapshot,
               enum heap_detail detail, struct caveats *caveats, struct error *err);
void heap_free(struct heap *heap);

/* Between these two, the heap that was freed last stays in memory until another is loaded, and
 * serves the next load of its snapshot. They nest: give the second what the first returned. */
bool heap_keep_begin(struct recording *recording);
void heap_keep_end(struct recording *recording, bool began);

/* The two halves of heap_load. */
void heap_load_records(struct heap *heap);
bool heap_load_objects(struct heap *heap, enum heap_detail detail, struct error *err);

static inline const struct heap_type *heap_type_of(const struct heap *heap, uint32_t object)
{
    return &heap->types.items[heap->type_of[object]];
}

static inline const char *heap_type_name(const struct heap *heap, uint32_t object)
{
    return heap_type_of(heap, object)->record.name;
}

static inline bool heap_is_string(const struct heap *heap, uint32_t object)
{
    return heap_type_of(heap, object)->record.flags & HEAP_TYPE_STRING;
}

static inline uint64_t heap_size_of(const struct heap *heap, uint32_t object)
{
    uint32_t size = heap->small_size[object];
    return LIKELY(size != UINT32_MAX) ? size : map_get(&heap->large_sizes, object);
}

/* The region that the address is in, or NULL. */
const struct heap_region_record *heap_region_at(const struct heap *heap, uint64_t address);

/* "gen0", "large" and so on. */
const char *heap_generation_name(uint64_t generation);

/* The live objects, each with a shortest path from a root of the lowest rank that has one. `passes`
 * is as for search_spread. */
struct search heap_search(const struct heap *heap, bool (*passes)(const void *, uint32_t),
                          const void *context);

/* Reads the objects from the file again, for their lengths and notes. Start with only `heap` set.
 * A heap has one scan at a time. */
struct heap_scan {
    struct heap *heap;
    uint32_t number; /* of the object that was read last */
    uint64_t address;
    size_t next_chunk;
    bool in_references;
    struct heap_cursor cursor;
};

bool heap_scan_next(struct heap_scan *scan, struct heap_object *object);

/* The same, and quicker, for only the objects that have notes. */
bool heap_scan_next_noted(struct heap_scan *scan, struct heap_object *object);

/* False if its type has no note of that name. */
bool heap_note(const struct heap *heap, const struct heap_object *object, const char *name,
               int32_t *value);

#endif
