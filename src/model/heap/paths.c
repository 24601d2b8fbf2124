#include "model/heap/paths.h"

#include "base/need.h"
#include "base/text.h"
#include "model/heap/layout.h"
#include "model/heap/names.h"

/* How far back a repetition is looked for, and how many steps are written from each end. */
enum { LOOK_BACK = 48, ENDS = 10 };
enum { RECENT_STEPS = 256 };

#define ARROW " -> "
#define REPEATS ARROW "..."

struct tracer {
    struct paths *paths;
    const struct heap *heap;
    struct map exits; /* by step and slot, to a number */
    struct map steps; /* by that number and the target's type */
    struct buffer way, key;
    struct taken_step {
        uint32_t from, slot, type, step;
    } recent[RECENT_STEPS]; /* in front of those two maps */
};

static uint32_t intern_step(struct tracer *tracer, struct path_step step)
{
    struct paths *paths = tracer->paths;
    buffer_clear(&tracer->key);
    /* Equal names have equal addresses. */
    buffer_printf(&tracer->key, "%" PRIx32 " %p %p %d", step.before, (const void *)step.type,
                  (const void *)step.way, step.inside);
    uint32_t number = intern_number(&paths->keys, buffer_text(&tracer->key)) + 1;
    if (number >= paths->steps.count) {
        need(ARRAY_EXTEND(paths->steps, (size_t)number + 1));
        paths->steps.items[number] = step;
    }
    return number;
}

static void set_type(struct path_step *step, const struct heap_type *type)
{
    step->type = type->record.name;
    step->is_array = type->record.flags & HEAP_TYPE_ARRAY;
    step->is_users = type->is_users && !step->is_array && !type->is_delegate &&
                     !heap_name_is_closure(step->type);
}

static uint32_t first_step(struct tracer *tracer, const struct heap_root *root)
{
    const struct heap_type *type = heap_type_of(tracer->heap, root->object);
    struct path_step step = {.way = intern_keep(&tracer->paths->ways, root->text),
                             .fold = fold_of(type),
                             .root_kind = root->kind,
                             .root = root->name,
                             .root_text = root->text,
                             .short_root_text = root->short_text};
    set_type(&step, type);
    return intern_step(tracer, step);
}

/* The earlier step that this one would repeat, or 0: one that was taken in the same way, or the
 * second of three of a type in a row. */
static uint32_t repeated_step(const struct paths *paths, const struct path_step *step)
{
    const struct path_step *steps = paths->steps.items, *holder = &steps[step->before];
    if (step->type == holder->type && step->type == steps[holder->before].type)
        return text_equal(holder->way, REPEATS) ? holder->before : step->before;
    uint32_t at = step->before;
    for (int back = 0; at && back < LOOK_BACK; back++, at = steps[at].before) {
        if (steps[at].type == step->type && steps[at].way == step->way &&
            steps[steps[at].before].type == holder->type)
            return at;
    }
    return 0;
}

static uint32_t make_step(struct tracer *tracer, uint32_t from, uint32_t holder, uint32_t slot,
                          uint32_t target)
{
    struct paths *paths = tracer->paths;
    const struct heap *heap = tracer->heap;
    const struct heap_type *type = heap_type_of(heap, target);
    struct path_step step = paths->steps.items[from];
    buffer_clear(&tracer->way);
    layout_name_slot(heap, heap->type_of[holder], slot, paths->with_indexes, &tracer->way);
    step.before = step.inside ? step.before : from;
    step.inside =
        step.fold && fold_stays_inside(step.fold, heap_type_of(heap, holder), type, &tracer->way);
    set_type(&step, type);
    step.way = intern_keep(&paths->ways, step.inside ? "" : buffer_text(&tracer->way));
    if (step.inside)
        return intern_step(tracer, step);
    step.fold = fold_of(type);
    uint32_t earlier = repeated_step(paths, &step);
    if (earlier) {
        step.before = earlier;
        step.way = intern_keep(&paths->ways, REPEATS);
    }
    return intern_step(tracer, step);
}

static uint32_t find_step(struct tracer *tracer, uint32_t from, uint32_t holder, uint32_t slot,
                          uint32_t target)
{
    const struct heap *heap = tracer->heap;
    uint64_t way_out = map_get(&tracer->exits, map_pair(from, slot));
    if (!way_out)
        need(map_put(&tracer->exits, map_pair(from, slot), way_out = tracer->exits.count + 1));
    uint64_t key = map_pair((uint32_t)way_out, heap->type_of[target]);
    uint64_t step = map_get(&tracer->steps, key);
    if (!step)
        need(map_put(&tracer->steps, key, step = make_step(tracer, from, holder, slot, target)));
    return (uint32_t)step;
}

static uint32_t next_step(struct tracer *tracer, uint32_t from, uint32_t holder, uint32_t edge,
                          uint32_t target)
{
    const struct heap *heap = tracer->heap;
    uint32_t slot = heap->slots[edge], type = heap->type_of[target];
    if (!tracer->paths->with_indexes)
        slot = layout_first_like(heap, heap->type_of[holder], slot);
    struct taken_step *taken = &tracer->recent[(from * 8 + slot) % RECENT_STEPS];
    if (!taken->step || taken->from != from || taken->slot != slot || taken->type != type)
        *taken =
            (struct taken_step){from, slot, type, find_step(tracer, from, holder, slot, target)};
    return taken->step;
}

uint32_t *paths_trace(struct paths *paths, const struct heap *heap, struct search *search,
                      uint8_t *wanted)
{
    struct tracer tracer = {paths, heap};
    uint32_t *step_of = search->edge; /* each object's edge is read just before its step is known */
    need(ARRAY_EXTEND(paths->steps, 1));
    for (uint32_t i = search->count; wanted && --i;)
        wanted[search->parent[search->order[i]]] |= wanted[search->order[i]];
    for (uint32_t i = 1; i < search->count; i++) {
        uint32_t object = search->order[i], holder = search->parent[object];
        uint32_t edge = search->edge[object];
        step_of[object] = wanted && !wanted[object] ? 0
                          : holder ? next_step(&tracer, step_of[holder], holder, edge, object)
                                   : first_step(&tracer, &heap->roots.items[edge]);
    }
    search->edge = NULL;
    search_free(search);
    map_free(&tracer.exits);
    map_free(&tracer.steps);
    buffer_free(&tracer.way);
    buffer_free(&tracer.key);
    return step_of;
}

static void add_type(const char *type, bool brief, struct buffer *out)
{
    if (brief)
        heap_name_shorten(type, out);
    else
        buffer_add_text(out, type);
}

static void add_holder(const struct path_step *step, const char *way, bool brief,
                       struct buffer *out)
{
    if (!step->fold) {
        add_type(step->type, brief, out);
        out->size -= step->is_array && *way == '[' && text_ends(buffer_text(out), "[]") ? 2 : 0;
    } else if (step->fold->style == FOLD_ASYNC) {
        struct buffer method = {0};
        heap_name_async_method(step->type, brief, &method);
        buffer_printf(out, "async %s%s", buffer_text(&method), *way == '.' ? "()" : "");
        buffer_free(&method);
    } else {
        buffer_add_text(out, step->fold->name);
    }
    buffer_add_text(out, way);
}

void paths_write(const struct paths *paths, uint32_t step, bool brief, struct buffer *out)
{
    ARRAY(const struct path_step *) chain = {0}; /* from the end */
    const struct path_step *last = &paths->steps.items[step];
    for (; step; step = paths->steps.items[step].before)
        need(ARRAY_PUSH(chain, &paths->steps.items[step]));
    if (!chain.count)
        return;
    buffer_add_text(out, brief ? last->short_root_text : last->root_text);
    for (size_t i = chain.count - 1; i; i--) {
        buffer_add_text(out, ARROW);
        if (i > ENDS + 1 && i == chain.count - ENDS) {
            buffer_printf(out, "(%zu more)", i - ENDS);
            i = ENDS + 1;
        } else {
            add_holder(chain.items[i], chain.items[i - 1]->way, brief, out);
        }
    }
    buffer_add_text(out, ARROW);
    add_type(last->type, brief, out);
    ARRAY_FREE(chain);
}

void paths_free(struct paths *paths)
{
    ARRAY_FREE(paths->steps);
    intern_free(&paths->keys);
    intern_free(&paths->ways);
}
