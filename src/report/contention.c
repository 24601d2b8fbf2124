/* Contended locks. */
#include "model/lock_waits.h"
#include "report/series.h"
#include "report/waiting.h"

enum { LONG_WAIT_NS = NS_PER_SECOND };

static const struct threshold contention = {200 * NS_PER_MS, 200 * NS_PER_MS, 5 * NS_PER_SECOND};

static void tell_lock(struct inquiry *inquiry, const struct answer *locks, size_t row)
{
    const char *type = TEXT_AT(*locks, row, "type"), *method = TEXT_AT(*locks, row, "method"),
               *file = TEXT_AT(*locks, row, "file"),
               *holder = TEXT_AT(*locks, row, "holder_method");
    uint64_t ns = NUMBER_AT(*locks, row, "wait_ns"), count = NUMBER_AT(*locks, row, "count"),
             line = NUMBER_AT(*locks, row, "line");
    finding_begin(inquiry, "contention", share_of(ns, inquiry_ns(inquiry)),
                  "Threads waited %s in all for a lock in %s, %s.", units_duration(ns).text,
                  method ? method : "an unknown method", inquiry_when(inquiry));
    finding_say(inquiry, "%s wait%s%s%s at %s; the longest took %s.", units_count(count).text,
                units_plural(count), type ? " for a " : "", type ? type : "",
                inquiry_place(inquiry, method, file, line),
                units_duration(NUMBER_AT(*locks, row, "longest_ns")).text);
    if (holder)
        finding_say(inquiry, "The thread that held it was in %s.", holder);
    finding_locate(inquiry, method, file, line);
    finding_command(inquiry, "locks", "", NULL);
}

static void hear_wait(void *series, const struct lock_wait *wait)
{
    series_add(series, wait->end_ns, wait->ns);
}

/* Of the waits that ended within the time. Counts those that never end. */
static bool waits_add_up(struct inquiry *inquiry, uint64_t *unfinished)
{
    struct series series = {inquiry};
    struct lock_waits waits = {hear_wait, &series};
    struct caveats unused = {0}; /* the view has them too */
    struct activity activity = inquiry_activity(inquiry);
    activity.caveats = &unused;
    lock_waits_add(&waits, &activity);
    caveats_free(&unused);
    *unfinished = waits.unfinished;
    return series_passes(&series, contention);
}

static void look_in_lock_events(struct inquiry *inquiry)
{
    struct answer locks;
    uint64_t unfinished = 0;
    bool adds_up = waits_add_up(inquiry, &unfinished);
    inquiry_ask(inquiry, &locks, &locks_view, "--by place");
    for (size_t row = 0, told = 0; row < locks.rows && told < MOST_OF_A_KIND; row++) {
        uint64_t ns = NUMBER_AT(locks, row, "wait_ns");
        bool large = ns >= contention.total && ns >= NUMBER_AT(locks, 0, "wait_ns") / 4;
        bool is_long = NUMBER_AT(locks, row, "longest_ns") >= LONG_WAIT_NS;
        if (!is_long && !(adds_up && (large || !row)))
            continue;
        tell_lock(inquiry, &locks, row);
        if (!told++ && is_long && unfinished)
            finding_say(inquiry,
                        "%" PRIu64 " thread%s still waited for a lock when the recording ended.",
                        unfinished, units_plural(unfinished));
    }
    answer_free(&locks);
}

/* A semaphore is as often a queue's signal as it is a lock, so it is left out. The runtime has no
 * events for reader-writer locks. */
static void look_in_wall_time(struct inquiry *inquiry, bool has_events)
{
    struct time_spent spent = inquiry_wall_time(inquiry);
    struct groups groups = {0};
    ARRAY_EACH (share, spent.by_stack) {
        uint64_t ns = share->split.ns[TIME_LOCK];
        stack_show(inquiry->recording, ns ? share->of : 0, &inquiry->shown);
        const struct shown_frame *user = stack_users_frame(&inquiry->shown);
        if (!user || !user->is_users)
            continue;
        const char *call =
            user > inquiry->shown.items ? frame_name(inquiry->recording, user - 1) : "";
        if (has_events ? !!strstr(call, "ReaderWriterLock") : !strstr(call, "Semaphore"))
            place_group(inquiry, &groups, user, NULL)->sum_ns += ns;
    }
    groups_sort(&groups);
    for (size_t i = 0; i < MIN(groups.all.count, MOST_OF_A_KIND); i++) {
        const struct group *group = &groups.all.items[i];
        if (group->sum_ns < contention.total ||
            rate_of(group->sum_ns, inquiry_ns(inquiry)) < contention.per_second)
            break;
        finding_begin(inquiry, "contention", share_of(group->sum_ns, inquiry_ns(inquiry)),
                      "Threads waited about %s in all for a lock in %s, %s.",
                      units_duration(group->sum_ns).text, group->texts[PLACE_METHOD],
                      inquiry_when(inquiry));
        finding_say(inquiry, "They waited at %s.%s", place_locate(inquiry, group),
                    has_events ? "" : " Record with --locks to see who holds it.");
        finding_command(inquiry, "wall", "--tree", NULL);
    }
    groups_free(&groups);
    time_spent_free(&spent);
}

void look_for_contention(struct inquiry *inquiry)
{
    bool has_events = process_has_probe(inquiry->process, "locks"),
         has_wall = process_has_probe(inquiry->process, "wall");
    if (has_events || (!has_wall && inquiry_needs(inquiry, "locks")))
        look_in_lock_events(inquiry);
    if (has_wall)
        look_in_wall_time(inquiry, has_events);
}
