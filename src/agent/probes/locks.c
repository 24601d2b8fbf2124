/* --locks: each time that a thread has to wait for a monitor or a System.Threading.Lock. */
#include "agent/capture.h"
#include "agent/clr/payloads.h"
#include "agent/objects.h"
#include "agent/probes/table.h"
#include "agent/runtime.h"
#include "agent/stacks/stacks.h"
#include "agent/threads.h"

enum { CONTENTION_KEYWORD = 0x4000, CONTENTION_START = 81, CONTENTION_STOP = 91 };

/* Finding where a holder is takes a suspension, so only long waits are worth it, and not too many.
 */
enum { LONG_WAIT_NS = 10 * NS_PER_MS, LOOK_EVERY_NS = 100 * NS_PER_MS, MAX_LOOKS = 64 };

/* An event comes again at once for each other session that wants it. No timeout is as short. */
enum { ECHO_NS = NS_PER_MS / 2 };

struct waiter {
    uint32_t thread;
    uint32_t holder_os_id; /* 0 once it is not to be looked at, or may have passed the lock on */
    uint64_t lock, since_ns;
    bool may_time_out; /* without an event */
    uint32_t os_id;    /* of one that may */
    uint64_t mark;     /* os_thread_mark, when it was last seen to wait */
};

struct locks {
    os_mutex lock;
    ARRAY(struct waiter) waits;
    uint64_t looked_ns;
    _Atomic bool told_of_holders;
};

static bool wanted(const struct options *options)
{
    return options->locks;
}

static bool start(struct instance *self)
{
    *(struct locks *)self->state = (struct locks){.lock = OS_MUTEX_INIT};
    self->keywords = CONTENTION_KEYWORD;
    return true;
}

/* From .NET 11 on, a monitor is a Lock within, whose event has the holder's ManagedThreadId. */
static uint32_t os_id_of_holder(struct instance *self, uint32_t holder)
{
    uint32_t os_id = holder;
    if (runtime.major < 11 || !holder || (runtime.known && threads_find_managed(holder, &os_id)))
        return os_id;
    if (!atomic_exchange(&((struct locks *)self->state)->told_of_holders, true))
        capture_notice(self->capture, NOTICE_LOCKS,
                       "some waits for locks have no holder, since its runtime names threads in a "
                       "way that is not known");
    return 0;
}

static void begin_wait(struct instance *self, const struct happening *happening)
{
    struct locks *locks = self->state;
    struct contention_payload contention = payload_contention(happening->data);
    struct stack stack = stacks_here(self->capture->stacks);
    struct buffer type = {0};
    /* A native monitor's event holds up GCs. A Lock's does not, so its object may have moved. */
    if (stack.traits & TRAIT_MANAGED_LOCK)
        buffer_add_text(&type,
                        stack.traits & TRAIT_MONITOR ? "(monitor)" : "System.Threading.Lock");
    else if (contention.object && !(stack.traits & TRAIT_BROKEN) && runtime.major < 11)
        type_add_name(object_ask_type(contention.object), &type);
    struct waiter wait = {threads_current(), os_id_of_holder(self, (uint32_t)contention.holder),
                          contention.lock, .mark = UINT64_MAX};
    wait.may_time_out = stack.traits & TRAIT_MANAGED_LOCK;
    wait.os_id = wait.may_time_out ? os_thread_id() : 0;
    struct lock_wait_record record = {happening->ticks, wait.thread, stack.number,
                                      threads_find(wait.holder_os_id).number, buffer_text(&type)};
    capture_report(self->capture, (struct record){RECORD_LOCK_WAIT, .lock_wait = record});
    buffer_free(&type);
    os_lock(&locks->lock);
    wait.since_ns = os_monotonic_ns();
    (void)ARRAY_PUSH(locks->waits, wait);
    os_unlock(&locks->lock);
}

/* Needs the lock. The last wait takes its place. */
static void remove_wait(struct instance *self, struct waiter *wait, uint64_t ticks, bool earlier)
{
    struct locks *locks = self->state;
    struct lock_taken_record record = {ticks, wait->thread, earlier};
    capture_report(self->capture, (struct record){RECORD_LOCK_TAKEN, .lock_taken = record});
    *wait = locks->waits.items[--locks->waits.count];
}

static struct waiter *find_wait(const struct locks *locks, uint32_t thread)
{
    ARRAY_EACH (wait, locks->waits) {
        if (wait->thread == thread)
            return wait;
    }
    return NULL;
}

/* A copy of this thread's wait, if one began while we listened. */
static bool own_wait(struct locks *locks, struct waiter *out)
{
    uint32_t thread = threads_current();
    os_lock(&locks->lock);
    const struct waiter *wait = find_wait(locks, thread);
    if (wait)
        *out = *wait;
    os_unlock(&locks->lock);
    return wait;
}

static void end_wait(struct instance *self, const struct happening *happening,
                     const struct waiter *own)
{
    struct locks *locks = self->state;
    bool told = happening->kind == ON_STREAM_EVENT && happening->number == CONTENTION_STOP;
    bool earlier = !told && own->may_time_out &&
                   !(happening->kind == ON_THROWN &&
                     stacks_here(self->capture->stacks).traits & TRAIT_MANAGED_LOCK);
    os_lock(&locks->lock);
    struct waiter *ended = find_wait(locks, own->thread);
    if (ended) {
        ARRAY_EACH (wait, locks->waits) {
            if (told && wait->lock == ended->lock)
                wait->holder_os_id = 0;
        }
        remove_wait(self, ended, happening->ticks, earlier);
    }
    os_unlock(&locks->lock);
}

static bool is_echo(const struct waiter *own, const struct happening *start)
{
    return payload_contention(start->data).lock == own->lock &&
           (!own->may_time_out || os_monotonic_ns() - own->since_ns < ECHO_NS);
}

/* The runtime tells of no end when a wait is interrupted, or when one for a Lock times out. */
static void hear(struct instance *self, const struct happening *happening)
{
    uint32_t event = happening->kind == ON_STREAM_EVENT ? happening->number : 0;
    struct waiter own;
    if ((event == CONTENTION_START || event == CONTENTION_STOP || happening->kind == ON_THROWN) &&
        own_wait(self->state, &own)) {
        if (event == CONTENTION_START && is_echo(&own, happening))
            return;
        end_wait(self, happening, &own);
    }
    if (event == CONTENTION_START && !self->capture->paused)
        begin_wait(self, happening);
}

struct looks {
    struct stack_request requests[MAX_LOOKS];
    struct waiter waits[MAX_LOOKS];
    size_t count;
};

static void add_look(struct looks *looks, const struct waiter *wait, uint32_t os_id)
{
    if (looks->count < MAX_LOOKS) {
        looks->requests[looks->count].os_id = os_id;
        looks->waits[looks->count++] = *wait;
    }
}

/* Needs the lock. The stack is the waiter's or the holder's. */
static void use_look(struct instance *self, struct waiter *wait, const struct stack_request *seen)
{
    uint64_t ticks = capture_ticks(self->capture);
    if (seen->os_id == wait->os_id) {
        wait->mark = seen->mark;
        if (!(seen->stack.traits & (TRAIT_MANAGED_LOCK | TRAIT_BROKEN)))
            remove_wait(self, wait, ticks, true);
    } else if (wait->holder_os_id) {
        wait->holder_os_id = 0;
        struct lock_holder_record record = {ticks, wait->thread, seen->stack.number};
        capture_report(self->capture, (struct record){RECORD_LOCK_HOLDER, .lock_holder = record});
    }
}

static void tick(struct instance *self)
{
    struct locks *locks = self->state;
    struct looks looks = {0};
    uint64_t now_ns = os_monotonic_ns();
    if (now_ns - locks->looked_ns < LOOK_EVERY_NS)
        return;
    os_lock(&locks->lock);
    ARRAY_EACH (wait, locks->waits) {
        if (wait->since_ns + LONG_WAIT_NS >= now_ns)
            continue;
        if (wait->holder_os_id)
            add_look(&looks, wait, wait->holder_os_id);
        if (wait->may_time_out && os_thread_mark(wait->os_id) != wait->mark)
            add_look(&looks, wait, wait->os_id);
    }
    os_unlock(&locks->lock);
    if (!looks.count || !stacks_of_threads(self->capture->stacks, looks.requests, looks.count))
        return;
    locks->looked_ns = now_ns;
    os_lock(&locks->lock);
    for (size_t i = 0; i < looks.count; i++) {
        struct waiter *wait = find_wait(locks, looks.waits[i].thread);
        if (wait && wait->since_ns == looks.waits[i].since_ns)
            use_look(self, wait, &looks.requests[i]);
    }
    os_unlock(&locks->lock);
}

static void stop(struct instance *self)
{
    ARRAY_FREE(((struct locks *)self->state)->waits);
}

const struct probe locks_probe = {
    .wanted = wanted,
    .events = CLR_STACKS | CLR_EXCEPTIONS,
    .subject = NOTICE_LOCKS,
    .state_bytes = sizeof(struct locks),
    .start = start,
    .hear = hear,
    .tick = tick,
    .stop = stop,
};
