/* What the threads of this process are doing. Declared in os/thread.h. */
#include "base/array.h"
#include "base/text.h"
#include "os/file.h"
#include "os/linux/machine.h"
#include "os/linux/proc.h"
#include "os/thread.h"

#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define TASKS "/proc/self/task"

uint32_t os_thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

bool os_thread_list(struct os_thread_ids *out)
{
    DIR *folder = opendir(TASKS);
    bool whole = folder;
    uint64_t id;
    for (const struct dirent *entry; whole && (entry = readdir(folder));)
        whole = !text_to_number(entry->d_name, &id) || ARRAY_PUSH(*out, (uint32_t)id);
    if (folder)
        closedir(folder);
    return whole;
}

uint64_t os_thread_count(void)
{
    struct stat status;
    return stat(TASKS, &status) == 0 ? status.st_nlink - 2 : 0;
}

static uint64_t read_cpu_clock(clockid_t clock)
{
    struct timespec used;
    return clock_gettime(clock, &used) == 0
               ? (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec
               : 0;
}

uint64_t os_thread_cpu_ns(uint32_t os_id)
{
    return read_cpu_clock(thread_cpu_clock(os_id));
}

uint64_t os_thread_mark(uint32_t os_id)
{
    return os_thread_cpu_ns(os_id);
}

uint64_t os_process_cpu_ns(void)
{
    return read_cpu_clock(CLOCK_PROCESS_CPUTIME_ID);
}

uint32_t os_processor_count(void)
{
    cpu_set_t allowed;
    uint64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                         ? (uint64_t)CPU_COUNT(&allowed)
                         : CPU_SETSIZE;
    struct buffer text = {0};
    if (!os_read_file("/sys/fs/cgroup/cpu.max", 64, &text)) {
        os_read_file("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 32, &text);
        os_read_file("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 32, &text);
    }
    char *rest;
    long long quota = strtoll(buffer_text(&text), &rest, 10), period = strtoll(rest, NULL, 10);
    if (quota > 0 && period > 0)
        count = MIN(count, (uint64_t)((quota + period - 1) / period));
    buffer_free(&text);
    return (uint32_t)count;
}

static bool read_entry(uint32_t os_id, const char *entry, struct buffer *out)
{
    char path[64];
    snprintf(path, sizeof path, TASKS "/%" PRIu32 "/%s", os_id, entry);
    return os_read_file(path, 256, out) && out->size;
}

/* "running", or the call's number and its arguments; -1 stands for a page fault or a stop. */
static enum os_activity of_system_call(const char *line)
{
    char *rest;
    long number = strtol(line, &rest, 10);
    unsigned long arguments[4];
    if (rest == line)
        return OS_RUNNING;
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoul(rest, &rest, 16);
    switch (number) {
    case SYS_futex:
        return arguments[3] ? OS_WAITING_A_TIME : OS_WAITING;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case OLD_PAUSE:
        return OS_ASLEEP;
    case OLD_POLL:
    case SYS_ppoll:
        return arguments[1] ? OS_IN_IO : OS_ASLEEP;
    case OLD_SELECT:
    case SYS_pselect6:
        return arguments[0] ? OS_IN_IO : OS_ASLEEP;
    case SYS_wait4:
    case SYS_waitid:
    case OLD_VFORK:
    case SYS_flock:
    case SYS_rt_sigtimedwait:
    case SYS_rt_sigsuspend:
    case SYS_restart_syscall:
        return OS_WAITING_A_TIME;
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_membarrier:
    case SYS_sched_yield:
        return OS_RUNNING; /* held up within the kernel, in the course of work */
    default:
        return OS_IN_IO;
    }
}

/* The runtime stops a thread in managed code with a signal, and holds it in the handler. It can be
 * there well after the suspension, since those that are let go queue for a lock. */
static bool is_held_by_runtime(uint32_t os_id)
{
    static const char title[] = "\nSigBlk:";
    char path[64];
    struct buffer text = {0};
    snprintf(path, sizeof path, TASKS "/%" PRIu32 "/status", os_id);
    const char *line =
        os_read_file(path, 1 << 16, &text) ? strstr(buffer_text(&text), title) : NULL;
    uint64_t blocked = line ? strtoull(line + strlen(title), NULL, 16) : 0;
    buffer_free(&text);
    return (blocked >> (SIGRTMIN - 1) & 3) == 1; /* and not all signals */
}

enum os_activity os_thread_activity(uint32_t os_id)
{
    struct buffer text = {0};
    enum os_activity activity = OS_RUNNING;
    if (read_entry(os_id, "syscall", &text)) {
        activity = of_system_call(buffer_text(&text));
        if (activity == OS_WAITING && is_held_by_runtime(os_id))
            activity = OS_RUNNING;
    } else if (read_entry(os_id, "stat",
                          &text)) { /* a process that changed its user may read only this */
        const char *name_end = strrchr(buffer_text(&text), ')');
        activity = !name_end || text_starts(name_end, ") R") ? OS_RUNNING
                   : text_starts(name_end, ") D")            ? OS_IN_IO
                                                             : OS_WAITING_A_TIME;
    }
    buffer_free(&text);
    return activity;
}
