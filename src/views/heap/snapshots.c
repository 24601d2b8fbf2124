#include "model/heap/totals.h"
#include "views/heap/views.h"

static const struct flag flags[] = {
    {.name = "--quick", .help = "leave out objects and bytes, for which each snapshot is read"},
    {0},
};

struct live {
    bool known;
    uint64_t objects, bytes;
};

static struct live count_live(struct query *query, const struct snapshot *snapshot)
{
    struct heap heap = {0};
    struct error err;
    struct live sum = {0};
    if (!snapshot->number)
        caveats_lack(&query->caveats, "a snapshot could not be taken: %s", snapshot->record.note);
    else if (!snapshot_is_there(snapshot) && !snapshot->process->kept_from_ticks)
        caveats_lack(&query->caveats, "snapshot %" PRIu32 " is no longer in the file",
                     snapshot->number);
    else if (snapshot_is_there(snapshot) && !flags_find(query->arguments, "--quick") &&
             !(sum.known =
                   heap_load(&heap, query->recording, snapshot, HEAP_SHAPE, &query->caveats, &err)))
        caveats_lack(&query->caveats, "%s", err.message);
    uint8_t *live = sum.known ? heap_fates(&heap) : NULL;
    for (uint32_t object = 1; live && object < heap.graph.count; object++) {
        sum.objects += live[object] != HEAP_DEAD;
        sum.bytes += live[object] ? heap_size_of(&heap, object) : 0;
    }
    free(live);
    heap_free(&heap);
    return sum;
}

static bool add_row(struct query *query, struct table *table, const struct snapshot *snapshot)
{
    const struct snapshot_record *record = &snapshot->record;
    struct live live = count_live(query, snapshot);
    bool taken = snapshot->number;
    return table_row(
        table,
        (struct cell[]){
            cell_number_if(taken, snapshot->number), cell_text(record->name),
            cell_number(snapshot_ns(query->recording, snapshot)),
            cell_number_if(live.known, live.objects), cell_number_if(live.known, live.bytes),
            cell_number_if(taken, record->pause_ns), cell_text(record->trigger),
            cell_text(!taken                            ? "not taken"
                      : record->flags & SNAPSHOT_FORKED ? "fork"
                                                        : "in place"),
            cell_number_if(taken, record->extra_bytes), cell_number_if(taken, record->duration_ns),
            cell_number_if(record->resident_bytes, record->resident_bytes),
            cell_number_if(record->limit_bytes, record->limit_bytes),
            cell_number((record->flags & SNAPSHOT_CONTENTS) != 0),
            cell_number(snapshot->process->pid),
            cell_text(taken && !snapshot_is_there(snapshot) ? "evicted" : record->note)});
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    const struct column columns[] = {
        {"snapshot", COLUMN_ID, 1},
        {"name", COLUMN_TEXT, 10},
        {"time_ns", COLUMN_TIME, 3, "time"},
        {"objects", COLUMN_COUNT, 4},
        {"bytes", COLUMN_BYTES, 5},
        {"pause_ns", COLUMN_DURATION, 6, "pause"},
        {"trigger", COLUMN_TEXT, 9},
        {"way", COLUMN_TEXT, 8},
        {"extra_bytes", COLUMN_BYTES, 7, "took"},
        {"duration_ns", COLUMN_DURATION},
        {"resident_bytes", COLUMN_BYTES},
        {"limit_bytes", COLUMN_BYTES},
        {"contents", COLUMN_BOOL},
        {"pid", COLUMN_ID, query_has_many_processes(query) ? 2 : 0},
        {"note", COLUMN_TEXT, 11},
    };
    struct snapshot_list there = {0};
    bool any = choose_all(query, query->recording, &there, err) ||
               (!err->usage && query->recording->snapshots.all.count);
    ARRAY_FREE(there);
    if (!any)
        return false;
    *err = (struct error){0};
    table_begin(table, columns, COUNT_OF(columns));
    ARRAY_EACH (snapshot, query->recording->snapshots.all) {
        if (selects_process(&query->selection, snapshot->process) &&
            selects_time(&query->selection, snapshot_ns(query->recording, snapshot)) &&
            !add_row(query, table, snapshot))
            break;
    }
    return true;
}

const struct view heap_snapshots_view = {
    .name = "heap snapshots",
    .summary = "The heap snapshots: what was alive, how each was taken and what that cost",
    .examples = "clrsight heap snapshots app.clrs\n",
    .flags = flags,
    .rests_on = RESTS_ON(NOTICE_HEAP),
    .run = run,
};
