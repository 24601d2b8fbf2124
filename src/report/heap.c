/* Leaks, and waste in the managed heap. */
#include "report/inquiry.h"

#include "views/heap/views.h"

enum {
    LEAST_FRAMEWORK_LEAK = MB,
    LEAST_STRAYS = 100,
    LEAST_GROWTH = 32 * MB,
    GROWTH_STRETCHES = 4,
    LEAST_WASTE = 10 * MB,
    LEAST_WASTE_PERCENT = 10,
    LEAST_FORGOTTEN = 100,
};

static struct snapshot_list snapshots_of(struct inquiry *inquiry)
{
    struct query own = {inquiry->recording, .selection = inquiry->selection};
    struct snapshot_list all = {0};
    choose_all(&own, inquiry->recording, &all, &(struct error){0});
    struct snapshot_list list = choose_for_growth(&all, inquiry->process);
    ARRAY_FREE(all);
    return list;
}

/* There is no need to record again if they are only of another time. */
static void miss_snapshots(struct inquiry *inquiry, size_t needed, const char *otherwise)
{
    struct inquiry whole = {
        .recording = inquiry->recording, .process = inquiry->process, .selection = SELECT_ALL};
    whole.selection.only = inquiry->process;
    struct snapshot_list all = snapshots_of(&whole);
    inquiry_miss(inquiry,
                 all.count >= needed ? "too few of its snapshots are of that time" : otherwise);
    ARRAY_FREE(all);
}

/* .NET's own tables fill a little as a program warms up; but the threads and timers that it holds
 * are the user's. Rows with no root are outside the heap. */
static bool is_leak(const struct answer *leaks, size_t row)
{
    const char *type = TEXT_AT(*leaks, row, "type"), *path = TEXT_AT(*leaks, row, "path");
    if (!type || *type == '[')
        return false;
    const char *holder = path && text_starts(path, "static ") ? path + strlen("static ") : NULL;
    bool strays =
        NUMBER_AT(*leaks, row, "growth_count") >= LEAST_STRAYS &&
        (text_equal(type, "System.Threading.Thread") ||
         (holder && text_starts(holder, "System.Threading.TimerQueue") && strstr(type, "Timer")));
    return strays || NUMBER_AT(*leaks, row, "growth_bytes") >= LEAST_FRAMEWORK_LEAK ||
           !name_is_frameworks(type) || (holder && !name_is_frameworks(holder));
}

static void say_fate(struct inquiry *inquiry, const struct answer *diff, const char *type)
{
    for (size_t row = 0; row < diff->rows; row++) {
        uint64_t dead = NUMBER_AT(*diff, row, "dead"),
                 earlier = dead + NUMBER_AT(*diff, row, "survived");
        if (text_equal(TEXT_AT(*diff, row, "type"), type) && earlier && !name_is_frameworks(type))
            finding_say(inquiry, "Of the %s in the first snapshot, %s freed.",
                        units_count(earlier).text,
                        dead ? inquiry_text(inquiry, "%s %s", units_count(dead).text,
                                            dead == 1 ? "was" : "were")
                             : "none was");
    }
}

static void say_limit(struct inquiry *inquiry, const struct snapshot_record *last,
                      uint64_t per_minute)
{
    if (last->limit_bytes <= last->resident_bytes)
        return;
    double minutes = share_of(last->limit_bytes - last->resident_bytes, per_minute);
    bool soon = minutes < 120, today = minutes < 48 * 60;
    finding_say(inquiry,
                "At %s/min in all, the %s resident reach the limit of %s in about %.0f %s.",
                units_bytes(per_minute).text, units_bytes(last->resident_bytes).text,
                units_bytes(last->limit_bytes).text,
                soon ? MAX(minutes, 1) : minutes / (today ? 60 : 24 * 60),
                soon    ? "min"
                : today ? "h"
                        : "days");
}

static void tell_leak(struct inquiry *inquiry, const struct snapshot_list *snapshots,
                      const struct answer *leaks, size_t row, uint64_t all_per_minute)
{
    const struct snapshot *last = ARRAY_LAST(*snapshots);
    const char *type = TEXT_AT(*leaks, row, "type"), *method = TEXT_AT(*leaks, row, "allocated_in"),
               *file = TEXT_AT(*leaks, row, "file"), *root = TEXT_AT(*leaks, row, "root"),
               *path = TEXT_AT(*leaks, row, "path");
    uint64_t per_minute = NUMBER_AT(*leaks, row, "bytes_per_minute"),
             count = NUMBER_AT(*leaks, row, "growth_count"), line = NUMBER_AT(*leaks, row, "line");
    /* Its size is what it comes to in an hour. */
    finding_begin(inquiry, "leak", 60 * share_of(per_minute, last->record.resident_bytes),
                  "%s %s %s/min, held by %s.", type, snapshots->count > 2 ? "leaks" : "grows by",
                  units_bytes(per_minute).text, root ? root : "holders that keep changing");
    finding_say(inquiry, "+%s%s in %s, which is %.0f%% of the heap's steady growth.",
                count ? inquiry_text(inquiry, "%s object%s and ", units_count(count).text,
                                     units_plural(count))
                      : "",
                units_bytes(NUMBER_AT(*leaks, row, "growth_bytes")).text,
                units_duration(snapshot_ns(inquiry->recording, last) -
                               snapshot_ns(inquiry->recording, snapshots->items[0]))
                    .text,
                100 * share_of(per_minute, all_per_minute));
    if (path)
        finding_say(inquiry, "Path: %s.", path);
    if (method)
        finding_say(inquiry, "Allocated in %s.", inquiry_place(inquiry, method, file, line));
    if (snapshots->count == 2)
        finding_say(inquiry, "Two snapshots cannot tell a leak from a cache that is filling.");
    finding_locate(inquiry, method, file, line);
    finding_command(inquiry, "heap paths",
                    inquiry_text(inquiry, "--snapshot %" PRIu32 " --type", last->number), type);
}

static void tell_leaks(struct inquiry *inquiry, const struct snapshot_list *snapshots)
{
    struct answer leaks, diff = {0};
    uint64_t per_minute = 0;
    inquiry_ask(inquiry, &leaks, &heap_leaks_view, "");
    for (size_t row = 0; row < leaks.rows; row++)
        per_minute += is_leak(&leaks, row) ? NUMBER_AT(leaks, row, "bytes_per_minute") : 0;
    if (per_minute && !inquiry->report->hurries)
        inquiry_ask(inquiry, &diff, &heap_diff_view,
                    inquiry_text(inquiry, "--snapshot %" PRIu32 " --snapshot %" PRIu32,
                                 snapshots->items[0]->number, ARRAY_LAST(*snapshots)->number));
    for (size_t row = 0, told = 0; row < leaks.rows && told <= MOST_OF_A_KIND; row++) {
        if (!is_leak(&leaks, row))
            continue;
        if (told++ == MOST_OF_A_KIND) {
            finding_say(inquiry, "There are smaller leaks too; `heap leaks` lists all.");
            break;
        }
        tell_leak(inquiry, snapshots, &leaks, row, per_minute);
        say_fate(inquiry, &diff, TEXT_AT(leaks, row, "type"));
        if (told == 1)
            say_limit(inquiry, &ARRAY_LAST(*snapshots)->record, per_minute);
    }
    answer_free(&leaks);
    answer_free(&diff);
}

static void say_survivors(struct inquiry *inquiry)
{
    struct answer live = {0};
    if (process_has_probe(inquiry->process, "alloc") &&
        inquiry_ask(inquiry, &live, &alloc_view, "--live --by method") && live.rows) {
        const char *method = TEXT_AT(live, 0, "method"), *file = TEXT_AT(live, 0, "file");
        finding_say(inquiry, "About %s that has survived was allocated in %s.",
                    units_bytes(NUMBER_AT(live, 0, "bytes")).text,
                    inquiry_place(inquiry, method, file, NUMBER_AT(live, 0, "line")));
        finding_locate(inquiry, method, file, NUMBER_AT(live, 0, "line"));
    }
    finding_command(inquiry, live.rows ? "alloc" : "gc", live.rows ? "--live --by method" : "",
                    NULL);
    answer_free(&live);
}

/* Without snapshots: the least that any GC left, in each quarter of the time from the first to
 * the last. GCs that ended long ago are of growth that has stopped. */
static void tell_growth(struct inquiry *inquiry)
{
    uint64_t floors[GROWTH_STRETCHES] = {0}, full = 0;
    struct answer gcs;
    inquiry_ask(inquiry, &gcs, &gc_view, "");
    uint64_t first_ns = MAX(NUMBER_AT(gcs, 0, "time_ns"), inquiry->from_ns),
             last_ns = MAX(NUMBER_AT(gcs, gcs.rows - 1, "time_ns"), first_ns),
             span_ns = last_ns - first_ns;
    for (size_t row = 0; row < gcs.rows; row++) {
        uint64_t ns = NUMBER_AT(gcs, row, "time_ns"), after = NUMBER_AT(gcs, row, "after_bytes");
        if (ns < first_ns || ns > last_ns || !after)
            continue;
        uint64_t *floor = &floors[(ns - first_ns) / (span_ns / GROWTH_STRETCHES + 1)];
        *floor = *floor ? MIN(*floor, after) : after;
        full += NUMBER_AT(gcs, row, "generation") == 2;
    }
    answer_free(&gcs);
    uint64_t last = floors[GROWTH_STRETCHES - 1], growth = last - MIN(last, floors[0]);
    bool steady = floors[0] && growth >= LEAST_GROWTH && growth >= last / 4 &&
                  span_ns >= 2 * NS_PER_SECOND && last_ns + span_ns / 2 >= inquiry->to_ns;
    for (size_t i = 1; i < GROWTH_STRETCHES; i++)
        steady &= floors[i] >= floors[i - 1] + growth / 8;
    if (!steady)
        return;
    finding_begin(inquiry, "heap_growth", share_of(growth, last),
                  "The managed heap keeps growing: what GCs leave rose from %s to %s %s.",
                  units_bytes(floors[0]).text, units_bytes(last).text, inquiry_when(inquiry));
    say_survivors(inquiry);
    if (!full)
        finding_say(inquiry, "No full GC has run, so some of it may be dead.");
    finding_say(inquiry,
                "Snapshots tell whether it leaks, and what holds it: `clrsight leaks PID`.");
}

void look_for_leaks(struct inquiry *inquiry)
{
    struct snapshot_list snapshots = snapshots_of(inquiry);
    ARRAY_EACH (snapshot, inquiry->recording->snapshots.all) {
        if (snapshot->process == inquiry->process && !snapshot->number)
            caveats_lack(&inquiry->query->caveats, "a snapshot could not be taken: %s",
                         snapshot->record.note);
    }
    if (snapshots.count < 2) {
        miss_snapshots(inquiry, 2, "needs several snapshots: record with --heap=every:10s");
        tell_growth(inquiry);
    } else if (inquiry_can_load_heap(inquiry)) {
        tell_leaks(inquiry, &snapshots);
    }
    ARRAY_FREE(snapshots);
}

static const struct waste {
    const char *name, *words;
    bool forgotten; /* many of these are a mistake, however small they are */
} wastes[] = {
    {"duplicate_strings", "duplicate strings"},
    {"oversized_collections", "unused room in collections"},
    {"empty_collections", "empty collections"},
    {"held_by_event", "objects that only event handlers hold", true},
    {"held_by_timer", "objects that only timers hold", true},
    {"finalizer_backlog", "objects that wait for their finalizers"},
    {"context_not_unloaded", "a load context that cannot unload"},
    {"disposed_but_held", "objects that were disposed and are still held"},
};

static bool is_told_as_leak(const struct inquiry *inquiry, const char *type)
{
    ARRAY_EACH (finding, inquiry->report->all) {
        if (type && finding->process == inquiry->process && text_equal(finding->kind, "leak") &&
            text_starts(finding->summary, type) && finding->summary[strlen(type)] == ' ')
            return true;
    }
    return false;
}

/* All rows of one kind of waste are one finding. */
static void tell_waste(struct inquiry *inquiry, const struct answer *found,
                       const struct waste *waste, const struct snapshot *snapshot)
{
    uint64_t bytes = 0, most = 0, resident = snapshot->record.resident_bytes;
    size_t first = found->rows;
    for (size_t row = 0; row < found->rows; row++) {
        if (!text_equal(TEXT_AT(*found, row, "finding"), waste->name) ||
            is_told_as_leak(inquiry, TEXT_AT(*found, row, "type")))
            continue;
        first = MIN(first, row);
        bytes += NUMBER_AT(*found, row, "wasted_bytes");
        most = MAX(most, NUMBER_AT(*found, row, "count"));
    }
    if ((bytes < LEAST_WASTE || bytes < resident / 100 * LEAST_WASTE_PERCENT) &&
        (!waste->forgotten || most < LEAST_FORGOTTEN))
        return;
    const char *type = TEXT_AT(*found, first, "type"), *path = TEXT_AT(*found, first, "path");
    finding_begin(inquiry, "waste", share_of(bytes, resident), "%s of the heap is in %s.",
                  units_bytes(bytes).text, waste->words);
    finding_say(inquiry, "The largest part is %s%s%s, in snapshot %" PRIu32 ".",
                units_bytes(NUMBER_AT(*found, first, "wasted_bytes")).text, type ? " of " : "",
                type ? type : "", snapshot->number);
    if (path)
        finding_say(inquiry, "Path: %s.", path);
    finding_command(inquiry, "heap inspect",
                    inquiry_text(inquiry, "--snapshot %" PRIu32, snapshot->number), NULL);
}

void look_for_waste(struct inquiry *inquiry)
{
    struct snapshot_list snapshots = snapshots_of(inquiry);
    struct answer found = {0};
    if (!snapshots.count)
        miss_snapshots(inquiry, 1, "needs a snapshot: record with --heap=exit");
    else if (inquiry_can_load_heap(inquiry))
        inquiry_ask(inquiry, &found, &heap_inspect_view,
                    inquiry_text(inquiry, "--snapshot %" PRIu32, ARRAY_LAST(snapshots)->number));
    for (size_t i = 0; found.rows && snapshots.count && i < COUNT_OF(wastes); i++)
        tell_waste(inquiry, &found, &wastes[i], ARRAY_LAST(snapshots));
    answer_free(&found);
    ARRAY_FREE(snapshots);
}
