/* A file comes into being whole, by a rename, and only while the folder's lock is held.
 *
 *   TIME-ID-SIZE.parcel         so that a listing is all it takes to find the oldest and the total
 *   TIME-ID-SIZE.parcel.begun   beside one that must not be sent twice, while it is being sent
 *   -KEY-N.loss                 a note; these sort first */
#include "fleet/spool.h"

#include "base/need.h"
#include "base/text.h"
#include "fleet/spool_file.h"
#include "os/clock.h"
#include "os/folder.h"
#include "os/process.h"

#include <errno.h>
#include <stdio.h>

#define PARCEL ".parcel"
#define BEGUN ".begun"
#define NOTE ".loss"
#define SPARE ".clrsight-spare"
#define WHY_FULL "the spool was full"
#define WHY_DAMAGED "their files in the spool were damaged"

enum { BLOCK_BYTES = 4096, LOCK_WAIT_MS = 20 * 1000, LOCK_STEP_MS = 5 };

/* The folder, while it is locked. */
struct visit {
    const struct spool *spool;
    int lock;
    struct words names; /* of parcels and notes, in order */
    struct spool_state *state;
    struct buffer path;
};

static bool fail(const struct spool *spool, const char *doing, struct error *err)
{
    return error_system(err, "Make room, or name another folder with --spool.",
                        "cannot %s the spool in %s", doing, spool->folder);
}

static bool make_folder(struct spool *spool, const char *root, const char *name)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", root, name);
    free(spool->folder);
    spool->folder = need_copy(buffer_text(&path));
    buffer_free(&path);
    return os_folder_make_private(spool->folder);
}

bool spool_open(struct spool *spool, const char *root, uint64_t max_bytes,
                const struct destination *destination, struct error *err)
{
    const struct url *url = &destination->client.url;
    struct buffer text = {0}, usual = {0};
    char id[PARCEL_ID_BYTES + 1], name[80];
    spool->max_bytes = max_bytes;
    buffer_printf(&text, "%d %s %u %s %s %" PRIx64 " %s", url->secure, url->host, url->port,
                  url->path, url->query, destination->client.tenant_hash, destination->place);
    need(!text.failed);
    parcel_name(id, text.bytes, text.size);
    snprintf(name, sizeof name, "%s-%.16s", destination->back_end->name, id);
    bool has_usual = !root && os_state_folder(&usual);
    buffer_add_text(&usual, "/spool");
    bool made = (root || has_usual) && make_folder(spool, root ? root : buffer_text(&usual), name);
    if (!made && !root) { /* as in a container, whose user has no home */
        snprintf(name, sizeof name, "clrsight-spool-%s-%.16s", destination->back_end->name, id);
        made = make_folder(spool, os_temporary_folder(), name);
    }
    if (!made && errno == EPERM)
        error_set(err, "Name a folder of your own with --spool.",
                  "%s cannot be the spool, since other users have rights to it", spool->folder);
    else if (!made)
        fail(spool, "make", err);
    buffer_free(&text);
    buffer_free(&usual);
    return made;
}

void spool_close(struct spool *spool)
{
    free(spool->folder);
    spool->folder = NULL;
}

static const char *path_of(struct visit *visit, const char *name, const char *ending)
{
    buffer_clear(&visit->path);
    buffer_printf(&visit->path, "%s/%s%s", visit->spool->folder, name, ending);
    return buffer_text(&visit->path);
}

static uint64_t bytes_on_disk(const char *name)
{
    const char *size = strrchr(name, '-');
    uint64_t bytes = size && text_ends(name, PARCEL) ? strtoull(size + 1, NULL, 10) : 0;
    return (MIN(bytes, 2 * (uint64_t)PARCEL_MAX_BYTES) / BLOCK_BYTES + 1) * BLOCK_BYTES;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool lock(struct visit *visit)
{
    for (int ms = 0; ms < LOCK_WAIT_MS; ms += LOCK_STEP_MS) {
        visit->lock = os_file_hold(path_of(visit, "lock", ""), true);
        if (visit->lock >= 0)
            return true;
        /* A cleaner of old files may have taken the folder. */
        if (errno != EWOULDBLOCK &&
            (errno != ENOENT || !os_folder_make_private(visit->spool->folder)))
            return false;
        os_sleep_ns(LOCK_STEP_MS * NS_PER_MS);
    }
    errno = ETIMEDOUT;
    return false;
}

static bool list(struct visit *visit)
{
    struct words all = {0};
    bool listed = os_folder_list(visit->spool->folder, &all);
    *visit->state = (struct spool_state){0};
    ARRAY_EACH (name, all) {
        bool is_parcel = text_ends(*name, PARCEL);
        if (text_starts(*name, ".clrsight-")) /* its writer was killed */
            os_remove(path_of(visit, *name, ""));
        if ((!is_parcel && !text_ends(*name, NOTE)) ||
            strlen(*name) >= sizeof((struct spooled){0}).name)
            continue;
        need(words_add(&visit->names, *name));
        visit->state->parcels += is_parcel;
        visit->state->notes += !is_parcel;
        visit->state->bytes += bytes_on_disk(*name);
    }
    ARRAY_SORT(visit->names, by_name);
    words_free(&all);
    return listed;
}

/* With a `state` the folder is listed. Leave even on failure. */
static bool enter(struct visit *visit, const struct spool *spool, struct spool_state *state,
                  struct error *err)
{
    *visit = (struct visit){spool, -1, .state = state};
    return (lock(visit) && (!state || list(visit))) || fail(spool, "open", err);
}

static void leave(struct visit *visit)
{
    os_close(visit->lock);
    words_free(&visit->names);
    buffer_free(&visit->path);
}

/* Fills in `loss` as well as it can, even if the file is damaged. */
static bool read_item(struct visit *visit, struct spooled *item)
{
    struct buffer bytes = {0};
    os_read_file(path_of(visit, item->name, ""), 2 * (size_t)PARCEL_MAX_BYTES, &bytes);
    struct reader body;
    struct loss *loss = &item->loss;
    *loss = (struct loss){.why = item->why};
    item->is_note = text_ends(item->name, NOTE);
    if (!spool_file_decode(&bytes, item, &body)) {
        uint64_t from_unix_ns = item->is_note ? 0 : strtoull(item->name, NULL, 10);
        *loss = (struct loss){"", visit->spool->labels, from_unix_ns, os_unix_ns(), 1, item->why};
        body.failed = true;
    }
    item->parcel = (struct parcel){.from_unix_ns = loss->from_unix_ns, loss->to_unix_ns};
    memcpy(item->parcel.id, loss->id, sizeof loss->id);
    if (body.left)
        buffer_add(&item->parcel.bytes, body.next, body.left);
    need(!item->parcel.bytes.failed);
    buffer_free(&bytes);
    return !body.failed;
}

static bool make_empty_file(struct visit *visit, const char *name, const char *ending)
{
    int file = os_file_hold(path_of(visit, name, ending), true);
    os_close(file);
    return file >= 0;
}

/* Leaves room for one more file: without that for `spool_begin`, the spool could never empty. */
static bool write_file(struct visit *visit, const char *name, const struct buffer *bytes)
{
    struct os_output output = {.file = -1};
    bool written = make_empty_file(visit, SPARE, "") &&
                   os_output_open(&output, path_of(visit, name, ""), &(struct error){0}) &&
                   os_output_write(&output, bytes->bytes, bytes->size) && os_output_sync(&output) &&
                   os_output_publish(&output);
    int cause = errno;
    os_output_close(&output);
    os_remove(path_of(visit, SPARE, ""));
    errno = cause;
    return written;
}

static bool is_held(struct visit *visit, const char *name)
{
    if (!os_path_exists(path_of(visit, name, "")))
        return false;
    int hold = os_file_hold(path_of(visit, name, ""), true);
    os_close(hold);
    return hold < 0;
}

static bool note(struct visit *visit, struct loss loss)
{
    struct buffer text = {0};
    struct spooled known = {0};
    spool_file_add_labels(&text, &loss.labels);
    buffer_add_text(&text, loss.why);
    need(!text.failed);
    parcel_name(loss.id, text.bytes, text.size);
    unsigned number = 0;
    do
        snprintf(known.name, sizeof known.name, "-%s-%u" NOTE, loss.id, number++);
    while (is_held(visit, known.name));
    if (os_path_exists(path_of(visit, known.name, ""))) {
        read_item(visit, &known);
        loss_add(&loss, &known.loss);
    }
    snprintf(loss.id, sizeof loss.id, "%016" PRIx64 "%016" PRIx64, os_random(), os_random());
    buffer_clear(&text);
    spool_file_encode(&loss, &(struct buffer){0}, &text);
    bool written = write_file(visit, known.name, &text);
    buffer_free(&known.parcel.bytes);
    buffer_free(&text);
    return written;
}

static bool remove_item(struct visit *visit, const char *name)
{
    os_remove(path_of(visit, name, ""));
    bool removed = !os_path_exists(path_of(visit, name, ""));
    if (removed)
        os_remove(path_of(visit, name, BEGUN));
    errno = EACCES;
    return removed;
}

/* The note comes first: a crash in between then tells of too much loss, and not of too little. */
static bool drop(struct visit *visit, struct spooled *item, const char *why)
{
    item->loss.why = why;
    if (!note(visit, item->loss) || !remove_item(visit, item->name))
        return false;
    struct spool_state *state = visit->state;
    if (state) {
        state->dropped += !item->is_note;
        state->parcels -= !item->is_note;
        state->notes += !state->notes;
        state->bytes -= bytes_on_disk(item->name);
    }
    return true;
}

static bool make_room(struct visit *visit, uint64_t bytes)
{
    ARRAY_EACH (name, visit->names) {
        if (visit->state->bytes + bytes <= visit->spool->max_bytes)
            break;
        if (!text_ends(*name, PARCEL) || is_held(visit, *name))
            continue;
        struct spooled oldest = {0};
        snprintf(oldest.name, sizeof oldest.name, "%s", *name);
        read_item(visit, &oldest);
        buffer_free(&oldest.parcel.bytes);
        if (!drop(visit, &oldest, WHY_FULL))
            return false;
    }
    return true;
}

static bool store(struct visit *visit, const struct loss *head, const struct buffer *bytes)
{
    char name[sizeof((struct spooled){0}).name];
    snprintf(name, sizeof name, "%020" PRIu64 "-%s-%zu" PARCEL, head->from_unix_ns, head->id,
             bytes->size);
    if (os_path_exists(path_of(visit, name, "")))
        return true;
    struct spool_state *state = visit->state;
    uint64_t needed = bytes_on_disk(name) + BLOCK_BYTES; /* a note may have to be added */
    if (needed <= visit->spool->max_bytes && !make_room(visit, needed))
        return false;
    if (state->bytes + needed > visit->spool->max_bytes) {
        state->dropped++;
        return note(visit, *head);
    }
    state->parcels++;
    state->bytes += bytes_on_disk(name);
    os_remove(path_of(visit, name, BEGUN));
    return write_file(visit, name, bytes);
}

bool spool_put(const struct spool *spool, const struct parcel *parcel, const struct labels *labels,
               struct spool_state *state, struct error *err)
{
    struct loss head = {"", *labels, parcel->from_unix_ns, parcel->to_unix_ns, 1, WHY_FULL};
    memcpy(head.id, parcel->id, sizeof head.id);
    struct buffer bytes = {0};
    spool_file_encode(&head, &parcel->bytes, &bytes);
    struct visit visit;
    bool put = enter(&visit, spool, state, err) &&
               (store(&visit, &head, &bytes) || fail(spool, "write to", err));
    leave(&visit);
    buffer_free(&bytes);
    return put;
}

bool spool_note_loss(const struct spool *spool, const struct loss *loss, struct error *err)
{
    struct visit visit;
    bool noted =
        enter(&visit, spool, NULL, err) && (note(&visit, *loss) || fail(spool, "write to", err));
    leave(&visit);
    return noted;
}

static void let_go(struct spooled *item)
{
    os_close(item->hold);
    item->hold = -1;
    buffer_free(&item->parcel.bytes);
}

static bool take_next(struct visit *visit, struct spooled *item)
{
    size_t first = 0, count = visit->names.count;
    while (first < count && strcmp(visit->names.items[first], item->name) <= 0)
        first++;
    for (size_t i = 0; i < count && item->hold < 0; i++) {
        const char *name = visit->names.items[(first + i) % count];
        item->hold = os_file_hold(path_of(visit, name, ""), true);
        if (item->hold < 0)
            continue;
        snprintf(item->name, sizeof item->name, "%s", name);
        item->was_begun = os_path_exists(path_of(visit, name, BEGUN));
        if (read_item(visit, item))
            break;
        bool dropped = drop(visit, item, WHY_DAMAGED);
        int cause = errno;
        let_go(item);
        errno = cause;
        if (!dropped)
            return false;
    }
    return true;
}

bool spool_take(const struct spool *spool, struct spooled *item, struct spool_state *state,
                struct error *err)
{
    struct visit visit;
    item->hold = -1;
    bool looked = enter(&visit, spool, state, err) &&
                  (take_next(&visit, item) || fail(spool, "write to", err));
    leave(&visit);
    return looked;
}

bool spool_begin(const struct spool *spool, const struct spooled *item, struct error *err)
{
    struct visit visit = {spool, -1};
    bool begun = make_empty_file(&visit, item->name, BEGUN) || fail(spool, "write to", err);
    leave(&visit);
    return begun;
}

void spool_release(const struct spool *spool, struct spooled *item)
{
    struct visit visit = {spool, -1};
    os_remove(path_of(&visit, item->name, BEGUN));
    let_go(item);
    leave(&visit);
}

bool spool_remove(const struct spool *spool, struct spooled *item, const char *why, bool *unnoted,
                  struct error *err)
{
    struct visit visit;
    bool removed = enter(&visit, spool, NULL, err);
    /* Windows may keep the name of a file that is open. */
    let_go(item);
    item->loss.why = why;
    *unnoted = removed && why && !note(&visit, item->loss);
    removed = removed && (remove_item(&visit, item->name) || fail(spool, "write to", err));
    leave(&visit);
    return removed;
}

bool spool_look(const struct spool *spool, struct spool_state *state, struct error *err)
{
    struct visit visit;
    bool looked = enter(&visit, spool, state, err);
    leave(&visit);
    return looked;
}
