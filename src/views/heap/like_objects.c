#include "views/heap/like_objects.h"

#include "base/need.h"
#include "model/heap/totals.h"

/* A chain of two types in turn would otherwise make a group of each link. */
enum { MAX_DEPTH = 32, MAX_GROUPS = 1000 * 1000 };

/* The objects of one type whose dominators are in one group, or in this one. Group 0 is the root.
 */
struct group {
    uint32_t number, parent, depth, type;
    uint32_t largest; /* a place */
    uint32_t first_child, next_sibling;
    uint64_t count, bytes, retained_bytes, retained_objects;
};

struct merger {
    const struct heap *heap;
    const struct dominators *tree;
    const uint64_t *retained;
    ARRAY(struct group) groups;
    struct map by_parent_and_type;
};

/* Returns 0 past the limits. */
static uint32_t group_for(struct merger *merger, uint32_t above, uint32_t place)
{
    uint32_t type = merger->heap->type_of[merger->tree->node[place]];
    const struct group *parent = &merger->groups.items[above];
    if (above && parent->type == type)
        return above;
    uint32_t number = (uint32_t)map_get(&merger->by_parent_and_type, map_pair(above, type));
    if (number || parent->depth == MAX_DEPTH || merger->groups.count > MAX_GROUPS)
        return number;
    struct group group = {(uint32_t)merger->groups.count, above, parent->depth + 1, type, place};
    need(ARRAY_PUSH(merger->groups, group) &&
         map_put(&merger->by_parent_and_type, map_pair(above, type), group.number));
    return group.number;
}

/* Returns how many objects are in no group. */
static uint64_t merge(struct merger *merger, uint32_t top)
{
    const struct dominators *tree = merger->tree;
    uint32_t *group_of = need_zeroed(tree->count, sizeof *group_of);
    uint64_t left_out = 0;
    need(ARRAY_EXTEND(merger->groups, 1));
    for (uint32_t place = MAX(top, 1); place < top + tree->span[top]; place++) {
        uint32_t above = group_of[tree->parent[place]], number = group_for(merger, above, place);
        if (!number) {
            left_out += tree->span[place];
            place += tree->span[place] - 1;
            continue;
        }
        struct group *group = &merger->groups.items[group_of[place] = number];
        group->count++;
        group->bytes += heap_size_of(merger->heap, tree->node[place]);
        if (number == above)
            continue;
        group->retained_bytes += merger->retained[place];
        group->retained_objects += tree->span[place];
        if (merger->retained[place] > merger->retained[group->largest])
            group->largest = place;
    }
    free(group_of);
    return left_out;
}

static bool add_row(struct table *table, const struct merger *merger, const struct group *group,
                    uint32_t indent)
{
    const uint32_t *node = merger->tree->node;
    struct cell cells[] = {
        cell_number(node[group->largest]),
        cell_text(heap_type_name(merger->heap, node[group->largest])),
        cell_number(group->bytes),
        cell_number(group->retained_bytes),
        cell_number_if(group->parent, node[merger->groups.items[group->parent].largest]),
        cell_number(group->retained_objects),
        cell_number(group->count),
    };
    cells[1].indent = indent;
    return table_row(table, cells);
}

static void add_beneath(struct table *table, const struct merger *merger, uint32_t above)
{
    const struct group *groups = merger->groups.items;
    for (uint32_t at = groups[above].first_child; at; at = groups[at].next_sibling) {
        add_row(table, merger, &groups[at], groups[above].depth);
        add_beneath(table, merger, at);
    }
}

/* A parent comes before its children. */
static int largest_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->retained_bytes != b->retained_bytes ? COMPARE(b->retained_bytes, a->retained_bytes)
                                                  : COMPARE(a->number, b->number);
}

void like_objects_show(struct query *query, struct table *table, const struct heap *heap,
                       const struct dominators *tree, const uint64_t *retained, uint32_t top)
{
    const struct column columns[] = {
        {"id", COLUMN_ID, 4, "largest"},
        {"type", COLUMN_TEXT, 5},
        {"bytes", COLUMN_BYTES, 3},
        {"retained_bytes", COLUMN_BYTES, 1, "retained", retained[0]},
        {"parent", COLUMN_ID},
        {"retained_objects", COLUMN_COUNT},
        {"count", COLUMN_COUNT, 2},
    };
    struct merger merger = {heap, tree, retained};
    uint64_t left_out = merge(&merger, top);
    if (left_out)
        caveats_warn(&query->caveats,
                     "%" PRIu64 " objects are past %d levels or a million rows; they count only "
                     "in what the rows above them retain",
                     left_out, MAX_DEPTH);
    struct group *groups = merger.groups.items;
    size_t count = merger.groups.count - 1;
    struct group *ranked = need_zeroed(count + 1, sizeof *ranked);
    memcpy(ranked, groups + 1, count * sizeof *ranked);
    qsort(ranked, count, sizeof *ranked, largest_first);
    table->all_rows = count;
    table_begin(table, columns, COUNT_OF(columns));
    if (table->format->for_people) {
        for (size_t i = table->limit ? (size_t)MIN(table->limit, count) : count; i--;) {
            groups[ranked[i].number].next_sibling = groups[ranked[i].parent].first_child;
            groups[ranked[i].parent].first_child = ranked[i].number;
        }
        add_beneath(table, &merger, 0);
    } else {
        for (size_t i = 0; i < count && add_row(table, &merger, &ranked[i], 0);)
            i++;
    }
    free(ranked);
    ARRAY_FREE(merger.groups);
    map_free(&merger.by_parent_and_type);
}
