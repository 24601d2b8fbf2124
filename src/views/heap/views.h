/* The views of heap snapshots, and how they choose theirs. */
#ifndef VIEWS_HEAP_VIEWS_H
#define VIEWS_HEAP_VIEWS_H

#include "model/heap/paths.h"
#include "views/view.h"

extern const struct view heap_snapshots_view, heap_types_view, heap_paths_view,
    heap_dominators_view, heap_show_view, heap_diff_view, heap_leaks_view, heap_inspect_view;

#define SNAPSHOT_FLAG                                                         \
    {                                                                         \
        "--snapshot", "N|NAME", .help = "this snapshot; the last unless told" \
    }

struct snapshot_list {
    const struct snapshot **items;
    size_t count, capacity;
};

/* Free each list even on failure. */

/* All of the selected processes and time that can be read. Fails if there is none. */
bool choose_all(struct query *query, const struct recording *recording, struct snapshot_list *out,
                struct error *err);

/* Those of one process that `heap leaks` compares. */
struct snapshot_list choose_for_growth(const struct snapshot_list *all,
                                       const struct process *process);

/* The last of each process that `word` names, by number or by name; or with NULL, the last. */
bool choose_named(struct query *query, const struct recording *recording, const char *word,
                  struct snapshot_list *out, struct error *err);

/* As --snapshot says. */
bool choose_each(struct query *query, struct snapshot_list *out, struct error *err);

/* The same, for a view that cannot sum processes; and loads it. Free the heap even on failure. */
bool choose_and_load(struct query *query, enum heap_detail detail, struct heap *heap,
                     struct error *err);

/* What --object names. Fails if the snapshot has no such id. */
bool choose_object(const struct query *query, const struct heap *heap, uint32_t *object,
                   struct error *err);

/* By type: 1 if a --type names it. Fails, with the nearest names, if none is loaded. */
bool choose_types(const struct query *query, const struct heap *heap, uint8_t **out,
                  struct error *err);

/* A type's name: for people without namespaces. It lasts until `storage` is changed. */
struct cell brief_type_cell(const struct table *table, const char *type, struct buffer *storage);
struct cell path_cell(const struct table *table, const struct paths *paths, uint32_t step,
                      struct buffer *storage);

#endif
