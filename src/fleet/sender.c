#include "fleet/sender.h"

#include "base/need.h"
#include "base/text.h"
#include "base/units.h"
#include "os/channel.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/thread.h"
#include "output/console.h"

#define FIRST_DELAY_NS (500 * NS_PER_MS)
#define LONGEST_DELAY_NS (60 * NS_PER_SECOND)
#define HELD_DELAY_NS (200 * NS_PER_MS)
#define REMINDER_NS (600 * NS_PER_SECOND)

enum { FLUSH_STEP_MS = 10, STOP_STEPS = 20 };

/* The thread's own. */
struct round {
    struct sender *sender;
    struct spooled item;
    bool prepared;
    uint64_t delay_ns; /* 0 while all is well */
    uint64_t said_ns;
    struct error said;
};

static void call(struct sender *sender)
{
    sender->calls++;
    os_wake_all(&sender->calls);
}

/* Both threads add to `unnoted`. */
static os_mutex unnoted_lock = OS_MUTEX_INIT;

static void note_unnoted(struct sender *sender)
{
    os_lock(&unnoted_lock);
    for (; sender->unnoted.losses.count; sender->unnoted.losses.count--) {
        const struct loss *loss = &ARRAY_LAST(sender->unnoted.losses);
        if (!spool_note_loss(&sender->spool, loss, &(struct error){0}))
            break;
        sender->unnoted.parcels -= loss->parcels;
    }
    if (!sender->unnoted.losses.count)
        ARRAY_FREE(sender->unnoted.losses);
    os_unlock(&unnoted_lock);
    call(sender);
}

static void add_unnoted(struct sender *sender, const struct loss *loss)
{
    struct loss *same = NULL;
    os_lock(&unnoted_lock);
    ARRAY_EACH (known, sender->unnoted.losses) {
        if (text_equal(known->why, loss->why) && labels_equal(&known->labels, &loss->labels))
            same = known;
    }
    if (same)
        loss_add(same, loss);
    else
        need(ARRAY_PUSH(sender->unnoted.losses, *loss));
    sender->unnoted.parcels += loss->parcels;
    os_unlock(&unnoted_lock);
    note_unnoted(sender);
}

static void say_dropped(struct sender *sender, uint64_t count, const char *why)
{
    sender->lost += count;
    if (count)
        console_say("warning: dropped %s parcel%s: %s", units_count(count).text,
                    units_plural(count), why);
}

/* Says each kind of trouble once, and again now and then. */
static void say_trouble(struct round *round, const struct error *err)
{
    uint64_t now_ns = os_monotonic_ns();
    if (text_equal(err->message, round->said.message) && now_ns - round->said_ns < REMINDER_NS)
        return;
    console_say("warning: %s", err->message);
    if (*err->hint)
        console_say("  %s", err->hint);
    round->said = *err;
    round->said_ns = now_ns;
}

/* Each delay is up to twice the last. Chance keeps a fleet from coming back all at once. */
static void back_off(struct round *round, uint32_t hurries)
{
    struct sender *sender = round->sender;
    round->delay_ns = MIN(MAX(2 * round->delay_ns, FIRST_DELAY_NS), LONGEST_DELAY_NS);
    uint64_t ns = round->delay_ns / 2 + os_random() % (round->delay_ns / 2);
    uint64_t asked_ns = os_monotonic_ns() + sender->destination.retry_after_ns;
    uint64_t due_ns = MAX(os_monotonic_ns() + ns, asked_ns);
    for (;;) {
        uint32_t calls = sender->calls;
        uint64_t now_ns = os_monotonic_ns();
        if (sender->hurries != hurries) {
            due_ns = asked_ns;
            round->delay_ns = FIRST_DELAY_NS / 2;
        }
        if (sender->stopping || now_ns >= due_ns)
            return;
        os_wait_change(&sender->calls, calls, due_ns - now_ns);
    }
}

static enum outcome prepare(struct round *round, struct error *err)
{
    struct destination *destination = &round->sender->destination;
    enum outcome outcome = round->prepared || !destination->back_end->prepare
                               ? OUTCOME_DONE
                               : destination->back_end->prepare(destination, err);
    round->prepared = outcome == OUTCOME_DONE;
    return outcome == OUTCOME_NEVER ? OUTCOME_BLOCKED : outcome;
}

static enum outcome settle(struct round *round, const char *why, struct error *err)
{
    struct sender *sender = round->sender;
    bool is_note = round->item.is_note, unnoted;
    if (!spool_remove(&sender->spool, &round->item, is_note ? NULL : why, &unnoted, err))
        return OUTCOME_AGAIN;
    if (unnoted)
        add_unnoted(sender, &round->item.loss);
    sender->sent += !why && !is_note;
    sender->settled++;
    return OUTCOME_DONE;
}

static enum outcome give_up(struct round *round, struct error *err)
{
    bool in_doubt = round->sender->destination.in_doubt;
    if (round->item.is_note)
        console_say("warning: the server may not know of a loss: %s", err->message);
    else if (in_doubt)
        say_dropped(round->sender, 1, "it may have arrived, and a repeat would count twice");
    else
        say_dropped(round->sender, 1, err->message);
    struct error cause = *err;
    enum outcome outcome = settle(
        round, in_doubt ? "no answer came, so they may have arrived" : "the server refused them",
        err);
    if (outcome != OUTCOME_DONE || !in_doubt)
        return outcome;
    *err = cause; /* the next would fare no better */
    return OUTCOME_AGAIN;
}

static enum outcome send_item(struct round *round, struct error *err)
{
    struct sender *sender = round->sender;
    struct destination *destination = &sender->destination;
    struct spooled *item = &round->item;
    if (item->was_begun) {
        say_dropped(sender, 1, "an earlier push was ended while it sent it; it may have arrived");
        return settle(round, "push was ended while it sent them, so they may have arrived", err);
    }
    if (item->is_note) {
        destination->back_end->pack_loss(destination, &item->loss, &item->parcel.bytes);
    } else if (destination->back_end->counts_repeats && !spool_begin(&sender->spool, item, err)) {
        spool_release(&sender->spool, item);
        return OUTCOME_AGAIN;
    }
    enum outcome outcome = destination->back_end->send(destination, &item->parcel, err);
    round->prepared = outcome == OUTCOME_DONE;
    if (outcome == OUTCOME_NEVER)
        return give_up(round, err);
    if (outcome != OUTCOME_DONE) {
        spool_release(&sender->spool, item);
        return outcome;
    }
    if (*round->said.message && !sender->quiet)
        console_say("%s takes parcels again", destination->client.url.shown);
    round->said.message[0] = 0;
    round->delay_ns = 0;
    return settle(round, NULL, err);
}

/* Sends one file, or waits for one. */
static enum outcome step(struct round *round, struct error *err)
{
    struct sender *sender = round->sender;
    uint32_t calls = sender->calls;
    struct spool_state state = {0};
    enum outcome outcome = prepare(round, err);
    if (outcome != OUTCOME_DONE)
        return outcome;
    bool looked = spool_take(&sender->spool, &round->item, &state, err);
    say_dropped(sender, state.dropped, "damaged in the spool");
    if (!looked)
        return OUTCOME_AGAIN;
    if (round->item.hold >= 0)
        return send_item(round, err);
    bool empty = !state.parcels && !state.notes;
    if (empty)
        sender->idle_at = calls + 1;
    /* Another push may leave some behind. */
    if (!sender->stopping)
        os_wait_change(&sender->calls, calls, empty ? LONGEST_DELAY_NS : HELD_DELAY_NS);
    return OUTCOME_DONE;
}

static void *run(void *context)
{
    struct sender *sender = context;
    struct round round = {sender};
    while (!sender->stopping) {
        struct error err = {0};
        uint32_t hurries = sender->hurries;
        sender->destination.retry_after_ns = 0;
        sender->destination.in_doubt = false;
        enum outcome outcome = step(&round, &err);
        if (outcome == OUTCOME_DONE)
            continue;
        say_trouble(&round, &err);
        sender->blocked_at = outcome == OUTCOME_BLOCKED ? hurries + 1 : 0;
        back_off(&round, hurries);
    }
    sender->stopped = true;
    return NULL;
}

bool sender_start(struct sender *sender, struct error *err)
{
    sender->started = os_thread_start("clrsight send", run, sender);
    return sender->started || error_system(err, NULL, "cannot start a thread");
}

void sender_note_loss(struct sender *sender, const struct loss *loss)
{
    sender->lost += loss->parcels;
    add_unnoted(sender, loss);
}

uint64_t sender_put(struct sender *sender, const struct parcel *parcel, const struct labels *labels)
{
    struct spool_state state = {0};
    struct error err;
    if (spool_put(&sender->spool, parcel, labels, &state, &err)) {
        note_unnoted(sender);
    } else {
        console_say("warning: dropped 1 parcel: %s", err.message);
        sender_note_loss(sender,
                         &(struct loss){"", *labels, parcel->from_unix_ns, parcel->to_unix_ns, 1,
                                        "the spool could not be written"});
    }
    say_dropped(sender, state.dropped, "the spool is full; --max-spool sets its size");
    return state.bytes;
}

void sender_hurry(struct sender *sender)
{
    sender->hurries++;
    call(sender);
}

static bool await_empty(struct sender *sender, uint64_t patience_ns, int interrupts)
{
    uint32_t settled = sender->settled;
    uint64_t since_ns = os_monotonic_ns();
    struct os_wait wait = {interrupts};
    note_unnoted(sender);
    while (sender->idle_at != sender->calls + 1) {
        if (sender->settled != settled) {
            settled = sender->settled;
            since_ns = os_monotonic_ns();
        }
        if (wait.ready || sender->blocked_at == sender->hurries + 1 ||
            os_monotonic_ns() - since_ns >= patience_ns)
            return false;
        os_wait_any(&wait, 1, FLUSH_STEP_MS);
    }
    return true;
}

/* On a full disk there may be room for a note only once the parcels, or other notes, have gone. */
bool sender_flush(struct sender *sender, uint64_t patience_ns, int interrupts)
{
    for (uint64_t before = UINT64_MAX; await_empty(sender, patience_ns, interrupts);) {
        uint64_t unnoted = sender->unnoted.parcels;
        if (!unnoted || unnoted == before)
            return true;
        before = unnoted;
    }
    return false;
}

bool sender_stop(struct sender *sender)
{
    sender->stopping = true;
    call(sender);
    for (int i = 0; i < STOP_STEPS && sender->started && !sender->stopped; i++)
        os_sleep_ns(FLUSH_STEP_MS * NS_PER_MS);
    return !sender->started || sender->stopped;
}
