/* One capture's descriptions of the types whose values it reads.
 *
 * A hook may only look a type up. The runtime refuses it most questions, so a thread of our own,
 * the learner, describes each type as a hook first asks for it, and defines it in the recording. */
#ifndef AGENT_VALUES_TYPES_H
#define AGENT_VALUES_TYPES_H

#include "agent/clr/profiling.h"
#include "base/array.h"
#include "base/reader.h"
#include "format/values.h"

#include <stdatomic.h>

struct capture;
struct module;

enum shape {
    SHAPE_PLAIN,     /* its bytes are its value */
    SHAPE_REFERENCE, /* to an object, which knows its own type */
    SHAPE_STRING,
    SHAPE_OBJECT, /* a class or a struct */
    SHAPE_NULLABLE,
    SHAPE_DATE_TIME_OFFSET,
    SHAPE_ARRAY,
    SHAPE_INLINE_ARRAY,
    SHAPE_SPAN,
    SHAPE_LIST,
    SHAPE_HASHED, /* Dictionary and HashSet */
    SHAPE_POINTER,
    SHAPE_BYREF,
    SHAPE_REDACTED,
    SHAPE_UNKNOWN,
};

struct value_field {
    const struct value_type *type;
    uint32_t offset;
};

/* Where a type of one of the special shapes keeps its parts. */
enum part { PART_DATA, PART_COUNT, PART_FREE, PART_KEY, PARTS };

/* Never changes once a hook can see it. Offsets in a class count from the object's start. */
struct value_type {
    uint32_t id;   /* its tag */
    uint32_t size; /* of an instance; of an array, up to its first item */
    enum shape shape;
    uint32_t flat_bytes; /* of an object whose fields are all plain: their sum; otherwise 0 */
    bool is_class, collectible;
    bool is_entry; /* of a hashed collection: its parts are its value, its link and its key */
    uint32_t rank; /* of an array; of a pointer, its stars */
    const struct value_type *item;
    ARRAY(struct value_field) fields;
    struct value_field parts[PARTS];
    const struct value_field *key, *keyed; /* among `fields`, if one names what the other holds */

    /* Of an async method's state machine; otherwise `type` is NULL. */
    struct value_field state, task;
};

extern const struct value_type reference_type, redacted_type, unknown_type;

/* For an element of a signature from SIG_BOOLEAN to SIG_DOUBLE, or a native integer; else NULL. */
const struct value_type *primitive_type(uint8_t element);

enum { TYPE_TABLE_BITS = 17, TYPE_REQUESTS = 64 };

struct value_types {
    struct type_entry {
        _Atomic clr_id class_id;
        const struct value_type *_Atomic type; /* NULL once it has unloaded */
    } * table;
    _Atomic clr_id requests[TYPE_REQUESTS];
    _Atomic uint32_t asked, answered;
    _Atomic bool stuck; /* a wait has timed out, and nothing was answered since */
    _Atomic bool full, abandoned;
    struct alias *_Atomic aliases;
    struct learner *learner;
};

struct value_types *types_create(struct capture *capture);

/* No hook may be running. The learner frees them when it has done. */
void types_destroy(struct value_types *types);

/* For ON_MODULE_UNLOADING: the runtime may give the ids of collectible types to others. */
void types_forget_collectible(struct value_types *types);

/* An id to use in place of a class's, for a type that is known only by its signature. The learner
 * looks that up when a hook first asks. `indirect` if a pointer or a by-ref leads to the value.
 * Returns 0 when out of memory. For any thread. */
clr_id types_alias(struct value_types *types, const struct module *module, struct reader signature,
                   bool indirect);

/* Runs `work` on the calling thread, which must be one of ours, as if it were the learner. */
void types_work(struct value_types *types, void (*work)(struct learner *, void *), void *argument);

static ALWAYS_INLINE struct type_entry *types_entry(const struct value_types *types, clr_id id)
{
    size_t place = id * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TYPE_TABLE_BITS);
    for (clr_id there;
         (there = atomic_load_explicit(&types->table[place].class_id, memory_order_acquire)) &&
         there != id;)
        place = (place + 1) % (1 << TYPE_TABLE_BITS);
    return &types->table[place];
}

/* NULL if it has yet to be learnt. */
static ALWAYS_INLINE const struct value_type *types_find(const struct value_types *types, clr_id id)
{
    const struct type_entry *entry = types_entry(types, id);
    return LIKELY(atomic_load_explicit(&entry->class_id, memory_order_acquire) == id)
               ? atomic_load_explicit(&entry->type, memory_order_acquire)
               : NULL;
}

/* For a hook that has met the type, which therefore cannot be unloading. */
void types_request(struct value_types *types, clr_id id);

/* Waits for the learner, too briefly to matter to a GC. `answered` is from before the requests.
 * False if there is no use in waiting. */
bool types_await(struct value_types *types, uint32_t answered);

#endif
