#include "agent/threads.h"

#include "agent/runtime.h"
#include "base/map.h"
#include "base/text.h"
#include "base/unicode.h"
#include "format/records.h"
#include "os/memory.h"
#include "os/thread.h"

#include <stdlib.h>

struct thread {
    uint32_t number, os_id; /* os_id is 0 until it starts */
    uint32_t managed_id;    /* 0 until it has been read */
    char *name;
    bool pool_worker;
};

static os_mutex lock = OS_MUTEX_INIT;
static struct map known, by_os_id; /* to a thread; and to its id in the runtime */
static uint32_t last_number;

/* Needs the lock. Without memory, the thread is one that nobody remembers. */
static struct thread *mention(clr_id id)
{
    static struct thread forgotten;
    struct thread *thread = (struct thread *)(uintptr_t)map_get(&known, id);
    if (thread)
        return thread;
    thread = calloc(1, sizeof *thread);
    if (!thread || !map_put(&known, id, (uintptr_t)thread)) {
        free(thread);
        return &forgotten;
    }
    thread->number = ++last_number;
    return thread;
}

uint32_t threads_current(void)
{
    clr_id id = 0;
    if (!COM_SUCCEEDS(runtime.info, GetCurrentThreadID, &id) || !id)
        return 0;
    os_lock(&lock);
    uint32_t number = mention(id)->number;
    os_unlock(&lock);
    return number;
}

uint32_t threads_name(clr_id id, const char *name)
{
    os_lock(&lock);
    struct thread *thread = mention(id);
    free(thread->name);
    thread->name = strdup(name);
    /* A work item may rename it. */
    thread->pool_worker |=
        text_starts(name, ".NET TP Worker") || text_starts(name, ".NET ThreadPool Worker");
    uint32_t number = thread->number;
    os_unlock(&lock);
    return number;
}

/* The runtime tells of no end for a thread that was named but never started, or named when it had
 * ended; and it uses the id again. It gives the system a thread's own name before it starts. */
static bool has_name_of_another(const struct thread *thread, uint32_t os_id)
{
    struct buffer own = {0};
    if (thread->os_id || !thread->name || runtime.major < 5 || !os_thread_name(os_id, &own))
        return false;
    size_t sure =
        own.size - (text_ends(buffer_text(&own), UNICODE_ELLIPSIS) ? strlen(UNICODE_ELLIPSIS) : 0);
    bool differs = strncmp(thread->name, buffer_text(&own), MIN(sure, RECORD_MAX_TEXT)) != 0;
    buffer_free(&own);
    return differs;
}

uint32_t threads_start(clr_id id, uint32_t os_id)
{
    os_lock(&lock);
    struct thread *thread = mention(id);
    if (has_name_of_another(thread, os_id)) {
        free(thread->name);
        *thread = (struct thread){++last_number};
    }
    uint32_t number = thread->os_id ? 0 : thread->number;
    thread->os_id = os_id;
    map_put(&by_os_id, os_id, id);
    os_unlock(&lock);
    return number;
}

uint32_t threads_end(clr_id id)
{
    os_lock(&lock);
    struct thread *thread = (struct thread *)(uintptr_t)map_remove(&known, id);
    if (thread && map_get(&by_os_id, thread->os_id) == id)
        map_remove(&by_os_id, thread->os_id);
    os_unlock(&lock);
    uint32_t number = thread && thread->os_id ? thread->number : 0;
    if (thread)
        free(thread->name);
    free(thread);
    return number;
}

static void list_threads(UNUSED void *argument)
{
    struct clr_id_list *list = NULL;
    struct buffer name = {0};
    clr_id id;
    uint32_t count, os_id;
    if (!COM_SUCCEEDS(runtime.info, EnumThreads, &list))
        return;
    while (COM_CALL(list, Next, 1, &id, &count) == COM_OK) {
        /* The runtime does not tell a name later, but the system has its start. */
        buffer_clear(&name);
        if (COM_SUCCEEDS(runtime.info, GetThreadInfo, id, &os_id) && threads_start(id, os_id) &&
            os_thread_name(os_id, &name))
            threads_name(id, buffer_text(&name));
    }
    COM_RELEASE(list);
    buffer_free(&name);
}

void threads_catch_up(void)
{
    runtime_while_suspended(list_threads, NULL); /* so that none is freed meanwhile */
}

uint32_t threads_add_native(void)
{
    os_lock(&lock);
    uint32_t number = ++last_number;
    os_unlock(&lock);
    return number;
}

static struct thread_facts facts_of(clr_id id, const struct thread *thread)
{
    return thread ? (struct thread_facts){id, thread->number, thread->os_id, thread->pool_worker}
                  : (struct thread_facts){0};
}

struct thread_facts threads_find(uint32_t os_id)
{
    os_lock(&lock);
    clr_id id = map_get(&by_os_id, os_id);
    struct thread_facts facts = facts_of(id, (struct thread *)(uintptr_t)map_get(&known, id));
    os_unlock(&lock);
    return facts;
}

enum { RECORD_HEAD_BYTES = 64, MAX_MANAGED_ID = 0xffff };

/* 0 unless it could be a ManagedThreadId. */
static uint32_t small_number_at(clr_id thread, size_t place)
{
    uint32_t number = 0;
    os_peek(thread + place, &number, sizeof number);
    return number <= MAX_MANAGED_ID ? number : 0;
}

/* Needs the lock. Only a thread that has started is sure to have a record. */
static struct thread *started_at(size_t index)
{
    struct thread *thread = (struct thread *)(uintptr_t)known.entries[index].value;
    return thread && thread->os_id ? thread : NULL;
}

/* Needs the lock. */
static bool tells_threads_apart(size_t place)
{
    struct map seen = {0};
    bool apart = true;
    for (size_t i = 0; i < known.capacity && apart; i++) {
        const struct thread *thread = started_at(i);
        uint32_t number = thread ? small_number_at(known.entries[i].key, place) : 0;
        apart = !thread || (number && !map_get(&seen, number) && map_put(&seen, number, 1));
    }
    map_free(&seen);
    return apart;
}

/* Needs the lock. The runtime's record of a thread has the id near its start, as the only small
 * number that no two threads share. Returns 0 unless there is just one such place. */
static size_t find_place_of_managed_id(void)
{
    size_t found = 0, count = 0;
    for (size_t place = 4; place < RECORD_HEAD_BYTES; place += 4) {
        if (tells_threads_apart(place)) {
            found = place;
            count++;
        }
    }
    return count == 1 && by_os_id.count > 2 ? found : 0;
}

bool threads_find_managed(uint32_t managed_id, uint32_t *os_id)
{
    static size_t place;
    *os_id = 0;
    os_lock(&lock);
    place = place ? place : find_place_of_managed_id();
    for (size_t i = 0; place && i < known.capacity; i++) {
        struct thread *thread = started_at(i);
        if (thread && !thread->managed_id)
            thread->managed_id = small_number_at(known.entries[i].key, place);
        if (thread && thread->managed_id == managed_id)
            *os_id = thread->os_id;
    }
    bool placed = place;
    os_unlock(&lock);
    return placed;
}

void threads_each(void (*visit)(void *context, struct thread_facts, const char *name),
                  void *context)
{
    os_lock(&lock);
    for (size_t i = 0; i < known.capacity; i++) {
        const struct thread *thread = (struct thread *)(uintptr_t)known.entries[i].value;
        if (thread)
            visit(context, facts_of(known.entries[i].key, thread), thread->name);
    }
    os_unlock(&lock);
}
