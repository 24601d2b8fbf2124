/* The files of a spool, and the labels and times that `push` and `pull` are given. */
#include "fleet/spool.h"
#include "base/crc32c.h"
#include "base/need.h"
#include "fleet/moments.h"
#include "fuzz.h"
#include "os/folder.h"

#define FOLDER "fuzz-spool"

static void add_checked(struct buffer *file, struct buffer *part)
{
    if (!fuzz_below(2))
        fuzz_spoil(part);
    buffer_add_varint(file, part->size);
    buffer_add_fixed(file, crc32c(part->bytes, part->size), 4);
    buffer_add(file, part->bytes, part->size);
    buffer_free(part);
}

static void make_up_file(void)
{
    static const char *const names[] = {FOLDER "/-a-0.loss", FOLDER "/5-a-90.parcel",
                                        FOLDER "/99999999999999999999-a--1.parcel"};
    static const char labels[] = "host=a\0service=\xd0\xaf\0version=1";
    struct buffer head = {0}, body = {0}, file = {0};
    buffer_add_string(&head, "clrsight spool 1");
    buffer_add_string(&head, "0123456789abcdef0123456789abcdef");
    for (int i = 0; i < 3; i++)
        buffer_add_varint(&head, fuzz_wild_number());
    buffer_add_string(&head, "a reason");
    buffer_add(&head, labels, sizeof labels);
    buffer_add_text(&body, "its bytes");
    add_checked(&file, &head);
    add_checked(&file, &body);
    if (!fuzz_below(8))
        fuzz_spoil(&file);
    fuzz_save(PICK(names), &file);
    buffer_free(&file);
}

bool fuzz_spool(UNUSED const struct words *samples)
{
    struct spool spool = {FOLDER, 1 << 20};
    struct spooled item = {0};
    struct spool_state state;
    struct error err = {0};
    labels_complete(&spool.labels, "Shop");
    need(os_folder_make_private(FOLDER));
    make_up_file();
    EXPECT(spool_take(&spool, &item, &state, &err));
    bool taken = item.hold >= 0;
    if (taken) {
        struct buffer told = {0};
        (fuzz_below(2) ? &clickhouse_back_end : &pyroscope_back_end)
            ->pack_loss(&(struct destination){0}, &item.loss, &told);
        buffer_free(&told);
        spool_release(&spool, &item);
    }
    os_folder_remove(FOLDER);
    return taken;
}

bool fuzz_span(UNUSED const struct words *samples)
{
    static const char *const times[] = {"2026-01-31T08:00:59+02:00", "2105-12-31 23:59Z", "1.5h"};
    char *time = fuzz_mutate_text(PICK(times)), *label = fuzz_mutate_text("a_1=\xd0\xaf \"b\\");
    struct labels labels = {0};
    struct error err = {0};
    uint64_t moment, again;
    bool is_time = moment_parse(time, 1800000000, &moment);
    EXPECT(!is_time || (moment_parse(moment_text(moment).text, 0, &again) && again == moment) ||
           moment > UINT64_C(4291747199)); /* a zone may put it past the last year */
    EXPECT(labels_add(&labels, label, &err) || *err.message);
    labels_complete(&labels, label);
    free(time);
    free(label);
    return is_time;
}
