#include "model/waits.h"

const char *const time_kind_names[TIME_KINDS] = {"running",  "lock", "sleep", "io",
                                                 "gc_pause", "wait", "idle"};

/* Of the framework's frames below the user's, the outermost that is listed decides: a semaphore
 * waits on a monitor, and a socket on an event. */
static const struct rule {
    const char *pattern;
    enum time_kind kind;
} rules[] = {
    {"System.Threading.Thread.Sleep*", TIME_SLEEP},
    {"System.Threading.Thread.Join*", TIME_WAIT},
    {"System.Threading.Monitor.*Wait*", TIME_WAIT},
    {"System.Threading.Monitor.*Enter*", TIME_LOCK},
    {"System.Threading.Lock.*", TIME_LOCK},
    {"System.Threading.SpinLock.*", TIME_LOCK},
    {"System.Threading.SemaphoreSlim.Wait*", TIME_LOCK},
    {"System.Threading.ReaderWriterLock*", TIME_LOCK},
    {"System.Threading.WaitHandle.*", TIME_WAIT},
    {"System.Threading.ManualResetEventSlim.*", TIME_WAIT},
    {"System.Threading.Tasks.Task*.*Wait*", TIME_WAIT},
    {"System.Collections.Concurrent.BlockingCollection*", TIME_WAIT},
    {"System.Diagnostics.Process*Wait*", TIME_WAIT},
    {"System.Net.*", TIME_IO},
    {"System.IO.*", TIME_IO},
};

/* Loops that wait for work. */
static const char *const idle_loops[] = {
    "System.Threading.LowLevelLifoSemaphore.*",
    "System.Threading.PortableThreadPool+GateThread.*",
    "System.Threading.PortableThreadPool+WaitThread.*",
    "System.Threading.TimerQueue.TimerThread",
    "System.Net.Sockets.SocketAsyncEngine.EventLoop",
    "System.Diagnostics.Tracing.CounterGroup.PollForValues",
    "System.IO.FileSystemWatcher+RunningInstance.*",
    "Microsoft.AspNetCore.*.Heartbeat.TimerLoop",
    "Microsoft.Extensions.Logging.Console.ConsoleLoggerProcessor.*Dequeue",
    NULL,
};

enum time_kind time_kind_of(const struct recording *recording, uint64_t state,
                            const struct shown_stack *stack, bool main_thread)
{
    if (state == THREAD_RUNNING || state == THREAD_IN_GC_PAUSE)
        return state == THREAD_RUNNING ? TIME_RUNNING : TIME_GC_PAUSE;
    if (!stack->count && !main_thread)
        return TIME_IDLE;
    /* On Windows a socket waits on an event. */
    if (stack->count && text_starts(frame_name(recording, stack->items), "Interop+Winsock."))
        state = THREAD_IN_IO;
    /* Before .NET 10, a monitor waits in the runtime itself, straight below the method that locks.
     */
    enum time_kind kind = state == THREAD_IN_IO    ? TIME_IO
                          : state == THREAD_ASLEEP ? TIME_SLEEP
                          : state == THREAD_BLOCKED && stack->count &&
                                  !text_equal(frame_name(recording, stack->items), METHOD_BROKEN)
                              ? TIME_LOCK
                              : TIME_WAIT;
    bool of_user = false;
    ARRAY_EACH (frame, *stack)
        of_user |= frame->is_users;
    for (const struct shown_frame *frame = stack->items;
         frame != ARRAY_END(*stack) && !frame->is_users; frame++) {
        const char *name = frame_name(recording, frame);
        if (!of_user && text_matches_any(idle_loops, name))
            return TIME_IDLE;
        for (size_t i = 0; i < COUNT_OF(rules) && state != THREAD_IN_IO; i++) {
            /* I/O classes have locks of their own. */
            if (text_matches(rules[i].pattern, name) &&
                !(rules[i].kind == TIME_IO && kind == TIME_LOCK))
                kind = rules[i].kind;
        }
    }
    return kind;
}

uint32_t process_main_thread(const struct recording *recording, const struct process *process)
{
    for (size_t i = 0; i < recording->threads.count && process->attached; i++) {
        if (recording->threads.items[i].process == process &&
            recording->threads.items[i].os_id == process->pid)
            return (uint32_t)i + 1;
    }
    ARRAY_EACH (event, process->events) {
        if (event->kind == EVENT_THREAD_START && !process->attached && !process->kept_from_ticks)
            return event->thread;
    }
    return 0;
}
