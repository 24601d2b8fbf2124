/* Threads, locks and per-thread values. There are no thread-local variables here: they keep a
 * library from loading on musl, and their first use can call malloc. */
#ifndef OS_THREAD_H
#define OS_THREAD_H

#include "base/buffer.h"

#ifdef _WIN32
typedef struct {
    void *state;
} os_mutex;
#define OS_MUTEX_INIT \
    {                 \
        0             \
    }
typedef uint32_t os_thread_key;
#else
#include <pthread.h>
typedef pthread_mutex_t os_mutex;
#define OS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
typedef pthread_key_t os_thread_key;
#endif

void os_lock(os_mutex *mutex);
void os_unlock(os_mutex *mutex);

/* Sleeps while `*word` is `seen`, until it is woken or the time is up. May return early. */
void os_wait_change(_Atomic uint32_t *word, uint32_t seen, uint64_t timeout_ns);
void os_wake_all(_Atomic uint32_t *word);

/* Starts a detached thread that takes none of the program's signals. Its name is OS_OWN_THREAD, or
 * starts with that and a space. */
#define OS_OWN_THREAD "clrsight"
bool os_thread_start(const char *name, void *(*run)(void *), void *argument);

/* The same, but it returns only once the thread has ended. */
bool os_thread_run(const char *name, void *(*run)(void *), void *argument);

uint32_t os_thread_id(void);

struct os_thread_ids {
    uint32_t *items;
    size_t count, capacity;
};

/* Of this process. The count alone is much cheaper. */
bool os_thread_list(struct os_thread_ids *out);
uint64_t os_thread_count(void);

/* 0 for a thread that has ended. */
uint64_t os_thread_cpu_ns(uint32_t os_id);
uint64_t os_process_cpu_ns(void);

/* That this process may use, by its affinity and its container's quota. */
uint32_t os_processor_count(void);

enum os_activity {
    OS_RUNNING,        /* or ready to, once the runtime lets it */
    OS_WAITING,        /* for another thread */
    OS_WAITING_A_TIME, /* the same, with a limit */
    OS_IN_IO,
    OS_ASLEEP,
};

/* On Linux these two do not disturb the thread; on Windows they may stop it for a moment. */
enum os_activity os_thread_activity(uint32_t os_id);

/* Stays the same for as long as a thread stays in one wait. 0 for one that has ended. */
uint64_t os_thread_mark(uint32_t os_id);

/* Appends as much of a thread's name as the system keeps, and marks it if that may not be all. */
bool os_thread_name(uint32_t os_id, struct buffer *out);

/* Distinct among live threads, below 2^48, and costs one instruction. */
static ALWAYS_INLINE uintptr_t os_thread_pointer(void)
{
#ifdef _WIN32
    uintptr_t block; /* the thread's environment block, which has its own address */
    if (sizeof block == 8)
        __asm__ volatile("mov %%gs:0x30, %0" : "=r"(block));
    else
        __asm__ volatile("mov %%fs:0x18, %0" : "=r"(block));
    return block;
#else
    return (uintptr_t)__builtin_thread_pointer();
#endif
}

/* A pointer for each thread. `at_exit` gets it, on that thread, as the thread ends. */
bool os_thread_key_create(os_thread_key *key, void (*at_exit)(void *));
void *os_thread_key_get(os_thread_key key);
bool os_thread_key_set(os_thread_key key, void *value);

#endif
