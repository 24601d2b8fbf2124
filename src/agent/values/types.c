/* The table of types, and the learner's thread. */
#include "agent/capture.h"
#include "agent/il/signature.h"
#include "agent/runtime.h"
#include "agent/values/learner.h"
#include "os/memory.h"

#define TABLE_BYTES (sizeof(struct type_entry) << TYPE_TABLE_BITS)

enum { AWAIT_NS = NS_PER_MS / 4, MAX_ENTRIES = 3 << (TYPE_TABLE_BITS - 2) };

/* Its id is its address plus 1; that of a class is even. */
struct alias {
    struct alias *next;
    uint32_t module; /* its number */
    bool indirect;
    size_t size;
    uint8_t signature[];
};

const struct value_type reference_type = {.size = sizeof(void *), .shape = SHAPE_REFERENCE},
                        redacted_type = {.shape = SHAPE_REDACTED},
                        unknown_type = {.shape = SHAPE_UNKNOWN};

const struct value_type *primitive_type(uint8_t element)
{
    static const struct value_type types[] = {
        {TAG_BOOL, 1},  {TAG_CHAR, 2},   {TAG_INT8, 1},  {TAG_UINT8, 1},
        {TAG_INT16, 2}, {TAG_UINT16, 2}, {TAG_INT32, 4}, {TAG_UINT32, 4},
        {TAG_INT64, 8}, {TAG_UINT64, 8}, {TAG_FLOAT, 4}, {TAG_DOUBLE, 8},
    };
    if (element == SIG_NATIVE_INT)
        element = IS_32_BIT ? TAG_INT32 : TAG_INT64;
    if (element == SIG_NATIVE_UINT)
        element = IS_32_BIT ? TAG_UINT32 : TAG_UINT64;
    return element >= SIG_BOOLEAN && element <= SIG_DOUBLE ? &types[element - SIG_BOOLEAN] : NULL;
}

struct value_type *learner_new_type(struct learner *learner)
{
    struct value_type *type =
        learner->all.count < VALUES_MAX_TYPES - TAG_FIRST_DEFINED ? calloc(1, sizeof *type) : NULL;
    if (type && ARRAY_PUSH(learner->all, type))
        return type;
    free(type);
    return NULL;
}

static void publish_drafts(struct learner *learner)
{
    ARRAY_EACH (draft, learner->drafts) {
        struct type_entry *entry = types_entry(learner->types, draft->class_id);
        if (!atomic_load(&entry->class_id) && learner->entries == MAX_ENTRIES) {
            atomic_store(&learner->types->full, true);
            break;
        }
        learner->entries += !atomic_load(&entry->class_id);
        atomic_store(&entry->type, draft->type);
        atomic_store(&entry->class_id, draft->class_id);
    }
    learner->drafts.count = 0;
}

void types_work(struct value_types *types, void (*work)(struct learner *, void *), void *argument)
{
    struct learner *learner = types->learner;
    struct capture *capture = capture_hold(learner->serial % MAX_CAPTURES);
    if (!capture)
        return;
    if (capture->serial == learner->serial && runtime_visit()) {
        os_lock(&learner->lock);
        learner->capture = capture;
        if (runtime_adopt_thread() && modules_hold_all(&learner->modules)) {
            work(learner, argument);
            atomic_store(&types->stuck, false);
        } else {
            atomic_store(&types->stuck, true);
        }
        modules_release(&learner->modules);
        os_unlock(&learner->lock);
        runtime_depart();
    } else {
        atomic_store(&types->stuck, true);
    }
    capture_release(capture);
}

clr_id types_alias(struct value_types *types, const struct module *module, struct reader signature,
                   bool indirect)
{
    struct alias *alias = malloc(sizeof *alias + signature.left);
    if (!alias)
        return 0;
    *alias = (struct alias){NULL, module->number, indirect, signature.left};
    memcpy(alias->signature, signature.next, signature.left);
    alias->next = atomic_exchange(&types->aliases, alias);
    return (clr_id)alias + 1;
}

static void describe_alias(struct learner *learner, clr_id id)
{
    const struct alias *alias = (const struct alias *)(id - 1);
    struct reader signature = reader_of(alias->signature, alias->size);
    const struct value_type *type = &unknown_type;
    ARRAY_EACH (module, learner->modules) {
        if ((*module)->number == alias->module)
            type = (alias->indirect ? learner_target : learner_slot)(
                learner, &(struct class_facts){*module}, signature);
    }
    if (!ARRAY_PUSH(learner->drafts, (struct draft){id, type}))
        atomic_store(&learner->types->full, true);
}

void learner_serve(struct learner *learner)
{
    for (size_t i = 0; i < TYPE_REQUESTS; i++) {
        clr_id class_id = atomic_exchange(&learner->types->requests[i], 0);
        if (class_id % 2)
            describe_alias(learner, class_id);
        else if (class_id)
            learner_describe(learner, class_id);
    }
    publish_drafts(learner);
}

static void serve_requests(struct learner *learner, UNUSED void *argument)
{
    learner_serve(learner);
}

static void free_types(struct value_types *types)
{
    struct learner *learner = types->learner;
    if (learner) {
        ARRAY_EACH (type, learner->all) {
            ARRAY_FREE((*type)->fields);
            free(*type);
        }
        ARRAY_FREE(learner->all);
        ARRAY_FREE(learner->drafts);
        map_free(&learner->definitions);
    }
    for (struct alias *alias = types->aliases, *next; alias; alias = next) {
        next = alias->next;
        free(alias);
    }
    if (types->table)
        os_unmap(types->table, TABLE_BYTES);
    free(learner);
    free(types);
}

static void *learn(void *argument)
{
    struct value_types *types = argument;
    for (uint32_t served = 0; !atomic_load(&types->abandoned);) {
        uint32_t asked = atomic_load(&types->asked);
        if (asked == served) {
            os_wait_change(&types->asked, served, 3600 * NS_PER_SECOND);
            continue;
        }
        served = asked;
        types_work(types, serve_requests, NULL);
        atomic_fetch_add(&types->answered, 1);
        os_wake_all(&types->answered);
    }
    os_lock(&types->learner->lock); /* until types_destroy has let go */
    os_unlock(&types->learner->lock);
    free_types(types);
    return NULL;
}

struct value_types *types_create(struct capture *capture)
{
    struct value_types *types = calloc(1, sizeof *types);
    if (!types)
        return NULL;
    types->table = os_private_map(TABLE_BYTES);
    types->learner = malloc(sizeof *types->learner);
    if (types->learner)
        *types->learner =
            (struct learner){types, capture->serial, OS_MUTEX_INIT, .next_id = TAG_FIRST_DEFINED};
    if (types->table && types->learner && os_thread_start(OS_OWN_THREAD " types", learn, types))
        return types;
    free_types(types);
    return NULL;
}

static void wake_learner(struct value_types *types)
{
    atomic_fetch_add(&types->asked, 1);
    os_wake_all(&types->asked);
}

/* The capture has no holders any more, so the learner is not at work and its lock is free. */
void types_destroy(struct value_types *types)
{
    os_lock(&types->learner->lock);
    atomic_store(&types->abandoned, true);
    wake_learner(types);
    os_unlock(&types->learner->lock);
}

void types_forget_collectible(struct value_types *types)
{
    struct learner *learner = types->learner;
    os_lock(&learner->lock);
    for (size_t i = 0; i < TYPE_REQUESTS; i++)
        atomic_store(&types->requests[i], 0); /* those who still need an answer ask again */
    for (size_t i = 0; learner->has_collectible && i < 1 << TYPE_TABLE_BITS; i++) {
        const struct value_type *type = atomic_load(&types->table[i].type);
        if (type && (type->collectible || type == &unknown_type))
            atomic_store(&types->table[i].type, NULL);
    }
    learner->has_collectible = false;
    map_free(&learner->definitions);
    os_unlock(&learner->lock);
}

void types_request(struct value_types *types, clr_id id)
{
    for (size_t i = 0; i < TYPE_REQUESTS; i++) {
        clr_id there = 0;
        if (atomic_compare_exchange_strong(&types->requests[i], &there, id) || there == id)
            return;
    }
}

bool types_await(struct value_types *types, uint32_t answered)
{
    if (atomic_load(&types->full))
        return false;
    wake_learner(types);
    if (atomic_load(&types->stuck))
        return false;
    os_wait_change(&types->answered, answered, AWAIT_NS);
    return true;
}
