#include "base/need.h"
#include "model/heap/totals.h"
#include "views/heap/like_objects.h"

static const struct flag flags[] = {
    {"--object", "ID", .help = "only this object and what it retains"},
    {"--type", "PATTERN", .help = "only objects of these types"},
    {.name = "--merge", .help = "one row for the objects of a type that are held in the same way"},
    SNAPSHOT_FLAG,
    {0},
};

/* The places in the tree that retain most. A dominator comes before all that it dominates. */
struct ranking {
    const struct heap *heap;
    struct dominators tree;
    uint64_t *retained;
    uint32_t *places; /* a binary heap with the last on top; then sorted */
    size_t count;
};

static bool comes_later(const struct ranking *ranking, uint32_t a, uint32_t b)
{
    const uint64_t *retained = ranking->retained;
    return retained[a] != retained[b] ? retained[a] < retained[b] : a > b;
}

static void sift(struct ranking *ranking, size_t at, uint32_t place, size_t count)
{
    uint32_t *places = ranking->places;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_later(ranking, places[child + 1], places[child]);
        if (!comes_later(ranking, places[child], place))
            break;
        places[at] = places[child];
    }
    places[at] = place;
}

static void make_heap(struct ranking *ranking)
{
    for (size_t at = ranking->count / 2; at--;)
        sift(ranking, at, ranking->places[at], ranking->count);
}

static void offer(struct ranking *ranking, uint32_t place, size_t room)
{
    if (ranking->count < room) {
        ranking->places[ranking->count++] = place;
        if (ranking->count == room)
            make_heap(ranking);
    } else if (comes_later(ranking, ranking->places[0], place)) {
        sift(ranking, 0, place, room);
    }
}

static void sort(struct ranking *ranking)
{
    make_heap(ranking);
    for (size_t count = ranking->count; count-- > 1;) {
        uint32_t moved = ranking->places[count];
        ranking->places[count] = ranking->places[0];
        sift(ranking, 0, moved, count);
    }
}

static uint32_t type_at(const struct ranking *ranking, uint32_t place)
{
    return ranking->heap->type_of[ranking->tree.node[place]];
}

static bool add_row(struct table *table, const struct ranking *ranking, uint32_t place,
                    uint32_t indent)
{
    const struct dominators *tree = &ranking->tree;
    uint32_t object = tree->node[place], parent = tree->node[tree->parent[place]];
    struct cell cells[] = {
        cell_number(object),
        cell_text(heap_type_name(ranking->heap, object)),
        cell_number(heap_size_of(ranking->heap, object)),
        cell_number(ranking->retained[place]),
        cell_number_if(parent, parent),
        cell_number(tree->span[place]),
    };
    cells[1].indent = indent;
    return table_row(table, cells);
}

struct branch {
    uint32_t place, rank;
    uint32_t parent, first_child, next_sibling; /* places among the branches, or 0 */
};

static int by_place(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    return COMPARE(a->place, b->place);
}

/* Each row stands under the nearest of the rows that dominate it, the largest first. */
static void show_as_tree(struct table *table, const struct ranking *ranking)
{
    uint32_t count = (uint32_t)ranking->count;
    struct branch *branches = need_zeroed((size_t)count + 1, sizeof *branches);
    uint32_t *by_rank = need_zeroed(count, sizeof *by_rank);
    for (uint32_t rank = 0; rank < count; rank++)
        branches[rank + 1] = (struct branch){ranking->places[rank], rank};
    qsort(branches + 1, count, sizeof *branches, by_place);
    for (uint32_t i = 1; i <= count; i++) {
        uint32_t above = i - 1;
        while (branches[i].place - branches[above].place >=
               ranking->tree.span[branches[above].place])
            above = branches[above].parent;
        branches[i].parent = above;
        by_rank[branches[i].rank] = i;
    }
    for (uint32_t rank = count; rank--;) {
        struct branch *branch = &branches[by_rank[rank]];
        branch->next_sibling = branches[branch->parent].first_child;
        branches[branch->parent].first_child = by_rank[rank];
    }
    for (uint32_t at = branches[0].first_child, depth = 0;
         at && add_row(table, ranking, branches[at].place, depth);) {
        if (branches[at].first_child) {
            at = branches[at].first_child;
            depth++;
            continue;
        }
        for (; at && !branches[at].next_sibling; at = branches[at].parent)
            depth -= depth > 0;
        at = branches[at].next_sibling;
    }
    free(branches);
    free(by_rank);
}

static void show(struct table *table, struct ranking *ranking, uint32_t top, const uint8_t *types)
{
    const struct column columns[] = {
        {"id", COLUMN_ID, 4},
        {"type", COLUMN_TEXT, 5},
        {"bytes", COLUMN_BYTES, 3},
        {"retained_bytes", COLUMN_BYTES, 1, "retained", ranking->retained[0]},
        {"parent", COLUMN_ID},
        {"retained_objects", COLUMN_COUNT, 2, "objects"},
    };
    const struct dominators *tree = &ranking->tree;
    size_t room = table->limit ? (size_t)MIN(table->limit, tree->count) : tree->count;
    /* A long chain would fill a short table with its links. */
    bool skips_chains = table->format->for_people && table->limit && !types;
    ranking->places = need_zeroed(room, sizeof *ranking->places);
    for (uint32_t place = MAX(top, 1); place < top + tree->span[top]; place++) {
        if (types && !types[type_at(ranking, place)])
            continue;
        table->all_rows++;
        if (!skips_chains || place == top ||
            type_at(ranking, place) != type_at(ranking, tree->parent[place]))
            offer(ranking, place, room);
    }
    sort(ranking);
    table_begin(table, columns, COUNT_OF(columns));
    if (table->format->for_people && !types)
        show_as_tree(table, ranking);
    else
        for (size_t i = 0; i < ranking->count && add_row(table, ranking, ranking->places[i], 0);)
            i++;
    free(ranking->places);
}

static bool answer(struct query *query, struct table *table, struct heap *heap,
                   const uint8_t *types, uint32_t object, struct error *err)
{
    struct ranking ranking = {heap, dominators_find(&heap->graph)};
    uint32_t top = 0;
    graph_free(&heap->graph);
    ranking.retained = heap_retained(heap, &ranking.tree);
    while (top < ranking.tree.count && ranking.tree.node[top] != object)
        top++;
    bool alive = top < ranking.tree.count;
    if (alive && flags_find(query->arguments, "--merge"))
        like_objects_show(query, table, heap, &ranking.tree, ranking.retained, top);
    else if (alive)
        show(table, &ranking, top, flags_find(query->arguments, "--type") ? types : NULL);
    free(ranking.retained);
    dominators_free(&ranking.tree);
    return alive || error_set(err, "Take an id from `heap dominators` of the same snapshot.",
                              "object %" PRIu32 " is dead, so it retains nothing", object);
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    if (flags_find(query->arguments, "--merge") && flags_find(query->arguments, "--type"))
        return error_usage(err, "Leave one of them out.", "--merge does not combine with --type");
    struct heap heap;
    uint8_t *types = NULL;
    uint32_t object = 0;
    bool done =
        choose_and_load(query, HEAP_SHAPE, &heap, err) && choose_types(query, &heap, &types, err) &&
        (!flags_find(query->arguments, "--object") || choose_object(query, &heap, &object, err)) &&
        answer(query, table, &heap, types, object, err);
    free(types);
    heap_free(&heap);
    return done;
}

const struct view heap_dominators_view = {
    .name = "heap dominators",
    .summary = "The objects that keep most memory alive, each under the one that keeps it",
    .examples = "clrsight heap dominators app.clrs\n"
                "clrsight heap dominators app.clrs --merge\n"
                "clrsight heap dominators app.clrs --object 5120\n",
    .flags = flags,
    .rests_on = RESTS_ON(NOTICE_HEAP),
    .run = run,
};
