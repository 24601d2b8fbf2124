#include "model/events.h"
#include "views/view.h"

static void add_row(struct table *table, const struct recording *recording,
                    const struct process *process)
{
    struct timeline timeline = recording_timeline(recording, process);
    uint64_t start_ns = timeline_ns(&timeline, process->start_ticks);
    uint64_t end_ns = timeline_ns(&timeline, process_last_ticks(process));
    /* A lost chunk does not say whose it was. */
    uint64_t lost = process->end.lost_calls + process->end.lost_records +
                    process->end.lost_samples + recording->missing_chunks + recording->bad_records;
    table_row(table,
              (struct cell[]){
                  cell_number_if(process->described, process->pid),
                  cell_text(process->name),
                  cell_text(process->runtime),
                  cell_text(process->probes),
                  cell_number(end_ns - MIN(start_ns, end_ns)),
                  cell_number_if(process->has_exit, process->exit.code),
                  cell_number_if(!recording->merged, lost),
                  cell_text(process_ending(recording, process)),
                  cell_number_if(process->described && !recording->merged, process->parent_pid),
                  cell_number(start_ns),
                  cell_number(process_start_unix_ns(process)),
                  cell_text(process->options),
                  cell_text(process->command),
                  cell_number(process->merged.processes),
                  cell_number(process->merged.intervals),
                  cell_number(process->merged.watched_ns),
              });
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    enum { MERGED_COLUMNS = 3 }; /* the last */
    static const struct column columns[] = {
        {"pid", COLUMN_ID, 1},
        {"name", COLUMN_TEXT, 2},
        {"runtime", COLUMN_TEXT, 3},
        {"probes", COLUMN_TEXT, 4},
        {"duration_ns", COLUMN_DURATION, 5, "duration"},
        {"exit_code", COLUMN_ID, 7, "exit"},
        {"lost", COLUMN_COUNT, 8},
        {"ended", COLUMN_TEXT, 6},
        {"parent_pid", COLUMN_ID},
        {"start_ns", COLUMN_TIME},
        {"start_unix_ns", COLUMN_ID},
        {"options", COLUMN_TEXT},
        {"command", COLUMN_TEXT, 9},
        {"processes", COLUMN_COUNT},
        {"intervals", COLUMN_COUNT},
        {"watched_ns", COLUMN_DURATION},
    };
    if (!query_needs_whole_processes(query, "info", err))
        return false;
    const struct recording *recording = query->recording;
    table_begin(table, columns, COUNT_OF(columns) - (recording->merged ? 0 : MERGED_COLUMNS));
    EACH_SELECTED (process, &query->selection, recording)
        add_row(table, recording, process);
    return true;
}

const struct view info_view = {
    .name = "info",
    .summary = "The processes in a recording, and whether it is whole",
    .examples = "clrsight info app.clrs\n"
                "clrsight info app.clrs --format json\n",
    .reads_sums = true,
    .rests_on = RESTS_ON(NOTICE_EVENTS) | RESTS_ON(NOTICE_CALLS) | RESTS_ON(NOTICE_SAMPLES) |
                RESTS_ON(NOTICE_CHAIN),
    .run = run,
};
