#include "base/need.h"
#include "model/heap/names.h"
#include "views/heap/views.h"

static bool explain_lack(const struct query *query, const struct recording *recording,
                         struct error *err)
{
    const struct snapshot *failed = NULL;
    bool any = false;
    ARRAY_EACH (snapshot, recording->snapshots.all) {
        any |= snapshot_is_there(snapshot);
        if (!snapshot->number && selects_process(&query->selection, snapshot->process))
            failed = snapshot;
    }
    if (failed)
        return error_set(err, NULL, "the snapshot could not be taken: %s", failed->record.note);
    if (any && query->selection.tests)
        return error_set(err, "Leave out --test, or take a snapshot from inside the test.",
                         "no snapshot was taken while that test ran");
    if (any)
        return error_set(err, "`clrsight heap snapshots FILE` lists them.",
                         "no snapshot is of the process and the time that were chosen");
    if (!recording->closed)
        return error_set(err, "If it was copied, copy it again; otherwise record again.",
                         "the recording is cut short before the end of its first heap snapshot");
    return error_set(err,
                     "Take one with `clrsight snapshot PID`, or record with: clrsight run "
                     "--heap=exit -- COMMAND",
                     "this recording has no heap snapshot");
}

bool choose_all(struct query *query, const struct recording *recording, struct snapshot_list *out,
                struct error *err)
{
    if (query->selection.thread)
        return error_usage(err, "Leave out --thread.", "a heap belongs to no one thread");
    ARRAY_EACH (snapshot, recording->snapshots.all) {
        if (snapshot_is_there(snapshot) && selects_process(&query->selection, snapshot->process) &&
            selects_time(&query->selection, snapshot_ns(recording, snapshot)))
            need(ARRAY_PUSH(*out, snapshot));
    }
    return out->count || explain_lack(query, recording, err);
}

struct snapshot_list choose_for_growth(const struct snapshot_list *all,
                                       const struct process *process)
{
    struct snapshot_list own = {0};
    ARRAY_EACH (snapshot, *all)
        need((*snapshot)->process != process || ARRAY_PUSH(own, *snapshot));
    /* By the time a program exits it has let go of what its frames held. */
    if (own.count > 3 && text_equal(ARRAY_LAST(own)->record.trigger, "exit"))
        own.count--;
    return own;
}

static void warn_of_later_failures(struct query *query, const struct recording *recording,
                                   const struct snapshot *chosen)
{
    const struct snapshot *end = recording->snapshots.all.items + recording->snapshots.all.count;
    for (const struct snapshot *later = chosen + 1; later < end; later++) {
        if (later->process == chosen->process && !later->number)
            caveats_warn(&query->caveats,
                         "this is snapshot %" PRIu32 "; a later one could not be taken: %s",
                         chosen->number, later->record.note);
    }
}

bool choose_named(struct query *query, const struct recording *recording, const char *word,
                  struct snapshot_list *out, struct error *err)
{
    struct snapshot_list all = {0};
    struct map places = {0}; /* by process */
    uint64_t number = 0;
    need(ARRAY_RESERVE(*out, 1));
    bool listed = choose_all(query, recording, &all, err);
    bool by_number = word && text_to_number(word, &number) && number <= recording->snapshots.taken;
    ARRAY_EACH (item, all) {
        const struct snapshot *snapshot = *item;
        if (by_number ? snapshot->number != number
                      : word && !text_equal(word, snapshot->record.name))
            continue;
        uint64_t place = map_get(&places, snapshot->process->key);
        if (!place)
            need(ARRAY_PUSH(*out, snapshot) &&
                 map_put(&places, snapshot->process->key, place = out->count));
        out->items[place - 1] = snapshot;
    }
    for (size_t i = 0; i < out->count && !word; i++)
        warn_of_later_failures(query, recording, out->items[i]);
    ARRAY_FREE(all);
    map_free(&places);
    return listed && (out->count || error_set(err, "`clrsight heap snapshots FILE` lists them.",
                                              "there is no snapshot '%s' that can be read", word));
}

bool choose_each(struct query *query, struct snapshot_list *out, struct error *err)
{
    return choose_named(query, query->recording, flags_value(query->arguments, "--snapshot"), out,
                        err);
}

bool choose_and_load(struct query *query, enum heap_detail detail, struct heap *heap,
                     struct error *err)
{
    struct snapshot_list list = {0};
    *heap = (struct heap){0};
    bool loaded =
        choose_each(query, &list, err) &&
        (list.count == 1 ||
         error_usage(err, "Pick one with --process or --snapshot.",
                     "ids belong to one snapshot, and %zu processes have snapshots", list.count)) &&
        heap_load(heap, query->recording, list.items[0], detail, &query->caveats, err);
    ARRAY_FREE(list);
    return loaded;
}

bool choose_object(const struct query *query, const struct heap *heap, uint32_t *object,
                   struct error *err)
{
    uint64_t id = 0;
    if (!flags_number(query->arguments, "--object", &id, err))
        return false;
    *object = (uint32_t)id;
    return (id && id < heap->graph.count) ||
           error_set(err, "Take an id from `heap dominators` or `heap paths` of the same snapshot.",
                     "snapshot %" PRIu32 " has no object %" PRIu64, heap->snapshot->number, id);
}

static bool refuse_type(const struct heap *heap, const char *pattern, struct error *err)
{
    struct nearest nearest = {0};
    struct buffer text = {0};
    ARRAY_EACH (type, heap->types) {
        buffer_clear(&text);
        heap_name_shorten(type->record.name, &text);
        nearest_offer(&nearest, pattern,
                      strchr(pattern, '.') ? type->record.name : buffer_text(&text),
                      type->record.name);
    }
    buffer_clear(&text);
    nearest_list(&nearest, &text);
    error_set(err, NULL, "no type that was loaded at snapshot %" PRIu32 " matches '%s'",
              heap->snapshot->number, pattern);
    error_hint(err, "The nearest: %s. `heap types` lists all.", buffer_text(&text));
    buffer_free(&text);
    return false;
}

bool choose_types(const struct query *query, const struct heap *heap, uint8_t **out,
                  struct error *err)
{
    *out = need_zeroed(heap->types.count, 1);
    ARRAY_EACH (argument, query->arguments->flags) {
        bool found = false;
        if (!text_equal(argument->flag->name, "--type"))
            continue;
        for (size_t type = 0; type < heap->types.count; type++) {
            bool matches = heap_name_matches(argument->value, heap->types.items[type].record.name);
            (*out)[type] |= matches;
            found |= matches;
        }
        if (!found)
            return refuse_type(heap, argument->value, err);
    }
    return true;
}

struct cell brief_type_cell(const struct table *table, const char *type, struct buffer *storage)
{
    if (!type || !table->format->for_people)
        return cell_text(type);
    buffer_clear(storage);
    heap_name_shorten(type, storage);
    return cell_text(buffer_text(storage));
}

struct cell path_cell(const struct table *table, const struct paths *paths, uint32_t step,
                      struct buffer *storage)
{
    buffer_clear(storage);
    if (step)
        paths_write(paths, step, table->format->for_people, storage);
    return cell_text(step ? buffer_text(storage) : NULL);
}
