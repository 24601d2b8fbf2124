/* The thread pool: starved, or with workers that block on tasks. */
#include "model/pauses.h"
#include "report/waiting.h"

#include <time.h>

enum {
    LEAST_STARVED_NS = 900 * NS_PER_MS, /* as for --save-on starvation */
    LONGEST_GAP_NS = 2 * NS_PER_SECOND,
    LEAST_BLOCKED_NS = 500 * NS_PER_MS,
    LEAST_BLOCKED_PERCENT = 10,
};

/* What the user's code called to wait; NULL unless that was a wait for a task. */
static const char *task_wait_of(const struct inquiry *inquiry, const struct shown_frame *user)
{
    static const char *const calls[][2] = {
        {"System.Threading.Tasks.*Task*.get_Result", "Task.Result"},
        {"System.Threading.Tasks.Task*.GetResultCore", "Task.Result"},
        {"System.Threading.Tasks.Task.WaitAll*", "Task.WaitAll"},
        {"System.Threading.Tasks.Task.WaitAny*", "Task.WaitAny"},
        {"System.Threading.Tasks.Task.Wait", "Task.Wait"},
        {"System.Threading.Tasks.Task.*Wait*", "a wait for a task"}, /* the call is inlined */
        {"System.Runtime.CompilerServices.*TaskAwaiter*", "GetAwaiter().GetResult()"},
    };
    for (size_t i = 0; user && user > inquiry->shown.items && i < COUNT_OF(calls); i++) {
        if (text_matches(calls[i][0], frame_name(inquiry->recording, user - 1)))
            return calls[i][1];
    }
    return NULL;
}

struct stall {
    uint64_t from_ns, to_ns, queued;
    struct thread_pool_record worst; /* with the most blocked */
};

struct stalls {
    struct stall open, longest;
    uint64_t count, sum_ns;
};

static void end_stall(struct stalls *stalls)
{
    uint64_t ns = stalls->open.to_ns - stalls->open.from_ns;
    if (ns >= LEAST_STARVED_NS) {
        stalls->count++;
        stalls->sum_ns += ns;
        if (ns > stalls->longest.to_ns - stalls->longest.from_ns)
            stalls->longest = stalls->open;
    }
    stalls->open = (struct stall){0};
}

static void add_reading(struct stalls *stalls, const struct thread_pool_record *pool, uint64_t ns)
{
    struct stall *open = &stalls->open;
    bool most_blocked = pool->blocked > pool->workers / 2;
    /* A queue that could not be read neither ends a stall nor prolongs it. */
    if (!most_blocked || pool->queued == 1 || ns - open->to_ns > LONGEST_GAP_NS)
        end_stall(stalls);
    if (!most_blocked || pool->queued <= 1)
        return;
    open->from_ns = open->queued ? open->from_ns : ns;
    open->to_ns = ns;
    open->queued = MAX(open->queued, pool->queued - 1);
    if (pool->blocked >= open->worst.blocked)
        open->worst = *pool;
}

static const char *time_of_day(struct inquiry *inquiry, uint64_t ns)
{
    time_t seconds = (time_t)((process_start_unix_ns(inquiry->recording->processes.items[0]) + ns) /
                              NS_PER_SECOND);
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    return inquiry_text(inquiry, "%02d:%02d:%02d", utc.tm_hour, utc.tm_min, utc.tm_sec);
}

static void say_cpu_use(struct inquiry *inquiry)
{
    struct activity activity = inquiry_activity(inquiry);
    uint64_t known_ns = 0, processors = 0;
    double used = 0;
    for (struct record record; activity_next(&activity, &record);) {
        const struct usage_record *usage = &record.usage;
        if (record.kind != RECORD_USAGE)
            continue;
        uint64_t ns = activity_ns(&activity, usage->ticks),
                 within_ns = activity_overlap_ns(&activity, ns - MIN(ns, usage->elapsed_ns), ns);
        used += share_of(usage->cpu_ns, usage->elapsed_ns) * (double)within_ns;
        known_ns += within_ns;
        processors = usage->processors;
    }
    if (processors && known_ns)
        finding_say(inquiry, "Meanwhile the process used about %.0f%% of %" PRIu64 " processor%s.",
                    100 * used / (double)known_ns / (double)processors, processors,
                    units_plural(processors));
}

/* Returns whether the workers wait for a task. */
static bool say_blocker(struct inquiry *inquiry, const struct thread_pool_record *pool)
{
    stack_show(inquiry->recording, (uint32_t)pool->stack, &inquiry->shown);
    const struct shown_frame *user = stack_users_frame(&inquiry->shown);
    const char *method = frame_name(inquiry->recording, user), *task = task_wait_of(inquiry, user);
    const char *counts = inquiry_text(inquiry, "%" PRIu64 " of %" PRIu64 " workers were blocked",
                                      pool->blocked, pool->workers);
    if (user && user->is_users) {
        const char *call =
            task || user == inquiry->shown.items ? task : frame_name(inquiry->recording, user - 1);
        finding_say(inquiry, "%s, mostly in %s%s%s.", counts, call ? call : "", call ? " at " : "",
                    inquiry_place(inquiry, method, user->file, user->line));
        finding_locate(inquiry, method, user->file, user->line);
        return task;
    }
    ARRAY_EACH (frame, inquiry->shown)
        task = task_wait_of(inquiry, frame) ? task_wait_of(inquiry, frame) : task;
    finding_say(inquiry, "%s, mostly in %s.", counts,
                task ? task : inquiry_place(inquiry, method, NULL, 0));
    finding_say(inquiry, "No method of yours is on that stack; a tail call may have removed it.");
    return task;
}

static void tell_stalls(struct inquiry *inquiry, const struct stalls *stalls)
{
    const struct stall *stall = &stalls->longest;
    /* All of the pool's work waits, not one thread's. */
    finding_begin(inquiry, "starvation", 1,
                  "The thread pool starved for %s, %s to %s UTC; its queue peaked at %s.",
                  units_duration(stall->to_ns - stall->from_ns).text,
                  time_of_day(inquiry, stall->from_ns), time_of_day(inquiry, stall->to_ns),
                  units_count(stall->queued).text);
    bool of_task = say_blocker(inquiry, &stall->worst);
    if (stalls->count > 1)
        finding_say(inquiry, "That is the longest of %" PRIu64 " stalls, of %s in all.",
                    stalls->count, units_duration(stalls->sum_ns).text);
    inquiry_narrow(inquiry, stall->from_ns, stall->to_ns);
    say_cpu_use(inquiry);
    finding_say(inquiry, of_task ? "Await that task instead."
                                 : "Wait asynchronously there, or on a thread of its own.");
    finding_command(inquiry, "threadpool", "", NULL);
}

void look_for_starvation(struct inquiry *inquiry)
{
    if (!inquiry_needs(inquiry, "locks"))
        return;
    struct stalls stalls = {0};
    struct activity activity = inquiry_activity(inquiry);
    for (struct record record; activity_next(&activity, &record);) {
        struct thread_pool_record *pool = &record.thread_pool;
        if (record.kind != RECORD_THREAD_POOL || !activity_selects(&activity, pool->ticks, 0))
            continue;
        pool->stack = activity_stack(&activity, pool->stack);
        add_reading(&stalls, pool, activity_ns(&activity, pool->ticks));
    }
    end_stall(&stalls);
    if (stalls.count)
        tell_stalls(inquiry, &stalls);
}

/* An async Main goes on on a worker, and may well wait there until the program ends. */
static void add_task_wait(struct inquiry *inquiry, struct groups *groups, uint32_t stack,
                          uint64_t ns)
{
    static const char *const mains[] = {"*.Main (resumed)", "*Main>$ (resumed)", NULL};
    stack_show(inquiry->recording, stack, &inquiry->shown);
    const struct shown_frame *user = stack_users_frame(&inquiry->shown);
    const char *call = task_wait_of(inquiry, user);
    bool on_pool = false;
    ARRAY_EACH (frame, inquiry->shown)
        on_pool |= text_starts(frame_name(inquiry->recording, frame),
                               "System.Threading.PortableThreadPool+WorkerThread");
    if (call && on_pool && !text_matches_any(mains, frame_name(inquiry->recording, user)))
        place_group(inquiry, groups, user, call)->sum_ns += ns;
}

static void add_pool_readings(struct inquiry *inquiry, struct groups *groups)
{
    struct activity activity = inquiry_activity(inquiry);
    uint64_t before_ns = inquiry->from_ns;
    for (struct record record; activity_next(&activity, &record);) {
        const struct thread_pool_record *pool = &record.thread_pool;
        if (record.kind != RECORD_THREAD_POOL || !activity_selects(&activity, pool->ticks, 0))
            continue;
        uint64_t ns = activity_ns(&activity, pool->ticks);
        if (inquiry->paused_ns && ns > before_ns + LONGEST_GAP_NS)
            before_ns +=
                pauses_ns(inquiry->recording, inquiry->process, (struct time_range){before_ns, ns});
        if (pool->blocked)
            add_task_wait(inquiry, groups, activity_stack(&activity, pool->stack),
                          pool->blocked * MIN(ns - before_ns, NS_PER_SECOND));
        before_ns = ns;
    }
}

static bool is_told(const struct inquiry *inquiry, const char *method)
{
    ARRAY_EACH (finding, inquiry->report->all) {
        if (finding->process == inquiry->process && text_equal(finding->kind, "starvation") &&
            finding->method && text_equal(finding->method, method))
            return true;
    }
    return false;
}

void look_for_blocking(struct inquiry *inquiry)
{
    struct groups groups = {0};
    bool has_wall = process_has_probe(inquiry->process, "wall");
    if (has_wall) {
        struct time_spent spent = inquiry_wall_time(inquiry);
        ARRAY_EACH (share, spent.by_stack) {
            if (share->split.ns[TIME_WAIT])
                add_task_wait(inquiry, &groups, share->of, share->split.ns[TIME_WAIT]);
        }
        time_spent_free(&spent);
    } else if (inquiry_needs(inquiry, "locks")) {
        add_pool_readings(inquiry, &groups);
    }
    groups_sort(&groups);
    for (size_t i = 0; i < MIN(groups.all.count, MOST_OF_A_KIND); i++) {
        const struct group *group = &groups.all.items[i];
        double workers = share_of(group->sum_ns, inquiry_ns(inquiry));
        if (group->sum_ns < LEAST_BLOCKED_NS || 100 * workers < LEAST_BLOCKED_PERCENT ||
            is_told(inquiry, group->texts[PLACE_METHOD]))
            continue;
        finding_begin(inquiry, "blocking", workers, "Thread-pool workers block on tasks in %s.",
                      group->texts[PLACE_METHOD]);
        finding_say(inquiry, "They spent about %s in %s at %s: %.1f workers on average.",
                    units_duration(group->sum_ns).text, group->texts[PLACE_CALL],
                    place_locate(inquiry, group), workers);
        finding_say(inquiry, "Under more load that starves the pool. Await that task instead.");
        finding_command(inquiry, has_wall ? "wall" : "threadpool", has_wall ? "--tree" : "", NULL);
    }
    groups_free(&groups);
}
