#include "model/pauses.h"

#include "base/need.h"
#include "base/text.h"

struct turn {
    uint64_t ticks;
    bool pauses;
};

static bool was_ever_paused(const struct process *process)
{
    ARRAY_EACH (notice, process->notices) {
        if (notice->subject == NOTICE_PAUSED)
            return true;
    }
    return false;
}

static bool began_paused(const struct process *process)
{
    struct options options;
    bool paused =
        options_from_text(process->options, &options, &(struct error){0}) && options.paused;
    options_free(&options);
    return paused;
}

/* The remnants of what was evicted may lack the mark that follows them. */
static bool is_turn(const struct event *event)
{
    return event->kind == EVENT_MARK && event->ticks >= event->process->kept_from_ticks &&
           (text_equal(event->name, "pause") || text_equal(event->name, "resume"));
}

static int by_ticks(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return COMPARE(a->ticks, b->ticks);
}

uint64_t pauses_ns(const struct recording *recording, const struct process *process,
                   struct time_range range)
{
    if (!time_range_ns(range) || !was_ever_paused(process)) /* then the marks are the user's */
        return 0;
    ARRAY(struct turn) turns = {0};
    ARRAY_EACH (event, process->events) {
        if (is_turn(event))
            need(ARRAY_PUSH(turns, (struct turn){event->ticks, text_equal(event->name, "pause")}));
    }
    ARRAY_SORT(turns, by_ticks);
    bool paused =
        process->kept_from_ticks ? turns.count && !turns.items[0].pauses : began_paused(process);
    struct timeline timeline = recording_timeline(recording, process);
    uint64_t since_ns = range.from_ns, sum_ns = 0;
    ARRAY_EACH (turn, turns) {
        uint64_t ns = MIN(MAX(timeline_ns(&timeline, turn->ticks), range.from_ns), range.to_ns);
        sum_ns += paused ? ns - since_ns : 0;
        since_ns = ns;
        paused = turn->pauses;
    }
    ARRAY_FREE(turns);
    return sum_ns + (paused ? range.to_ns - since_ns : 0);
}

bool pauses_are_unknown(const struct process *process)
{
    if (!process->kept_from_ticks || !was_ever_paused(process))
        return false;
    ARRAY_EACH (event, process->events) {
        if (is_turn(event))
            return false;
    }
    return true;
}
