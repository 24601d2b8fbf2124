/* Choices and mutations: drawn from a seed, or read from an input of libFuzzer's. */
#include "base/need.h"
#include "fuzz.h"

#include <fcntl.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SEPARATOR "\xf7\x9c\xd3\xa5" /* before each mutation */

static uint64_t state;
static struct buffer *choice_log, *mutation_log;
static bool replaying;
static struct reader choices, mutations;

void fuzz_seed(uint64_t seed)
{
    state = seed;
}

void fuzz_log_into(struct buffer *choices_made, struct buffer *mutations_made)
{
    choice_log = choices_made;
    mutation_log = mutations_made;
}

static struct reader take_part(struct reader *from)
{
    const uint8_t *end = memmem(from->next, from->left, SEPARATOR, strlen(SEPARATOR));
    struct reader part = reader_of(from->next, end ? (size_t)(end - from->next) : from->left);
    reader_take(from, part.left + strlen(SEPARATOR));
    return part;
}

void fuzz_replay(struct reader input)
{
    replaying = true;
    choices = take_part(&input);
    mutations = input;
}

static uint32_t draw(size_t limit)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return limit ? (uint32_t)((state >> 33) % limit) : 0;
}

uint32_t fuzz_below(size_t limit)
{
    size_t size = limit <= 1 << 8 ? 1 : limit <= 1 << 16 ? 2 : 4;
    if (limit < 2)
        return 0;
    if (replaying)
        return (uint32_t)(choices.left < size ? limit - 1 : reader_fixed(&choices, size) % limit);
    uint32_t choice = draw(limit);
    if (choice_log)
        buffer_add_fixed(choice_log, choice, size);
    return choice;
}

uint64_t fuzz_wild_number(void)
{
    static const unsigned shifts[] = {0, 0, 1, 1, 32, 32, 33, 48};
    if (fuzz_below(3))
        return fuzz_below(20);
    uint64_t ones = UINT64_MAX >> (fuzz_below(2) ? PICK(shifts) : fuzz_below(64));
    return ones + 1 - fuzz_below(3);
}

static struct buffer exact_copy(const void *bytes, size_t size)
{
    struct buffer copy = {malloc(size ? size : 1), size, size};
    need(copy.bytes);
    return size ? (memcpy(copy.bytes, bytes, size), copy) : copy;
}

static void change(uint8_t *bytes, size_t size)
{
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xfe, 0xff, '<', '>', '.', '+', '*', '\''};
    size_t at = draw(size), from = draw(size), run = draw(12);
    uint32_t how = draw(4);
    if (how == 0)
        bytes[at] = (uint8_t)draw(256);
    else if (how == 1)
        bytes[at] = edges[draw(sizeof edges)];
    else if (how == 2)
        memset(bytes + at, 0xff, MIN(run, size - at));
    else
        memmove(bytes + at, bytes + from, MIN(run, size - MAX(at, from)));
}

/* A large sample gets more changes, since much of such a file is never read. */
struct buffer fuzz_mutate(const void *bytes, size_t size)
{
    if (replaying) {
        struct reader part = mutations.failed ? reader_of(bytes, size) : take_part(&mutations);
        return exact_copy(part.next, part.left);
    }
    struct buffer out = exact_copy(bytes, draw(8) ? size : draw(size + 1));
    for (uint32_t left = draw(4) + (draw(4) ? draw(out.size / 200) : 0); left && out.size; left--)
        change(out.bytes, out.size);
    if (mutation_log) {
        buffer_add_text(mutation_log, SEPARATOR);
        buffer_add(mutation_log, out.bytes, out.size);
    }
    return out;
}

char *fuzz_mutate_text(const char *text)
{
    struct buffer bytes = fuzz_mutate(text, strlen(text));
    char *changed = strndup((const char *)bytes.bytes, bytes.size);
    need(changed);
    buffer_free(&bytes);
    return changed;
}

void fuzz_spoil(struct buffer *bytes)
{
    struct buffer changed = fuzz_mutate(bytes->bytes, bytes->size);
    buffer_free(bytes);
    *bytes = changed;
}

void fuzz_save(const char *path, const struct buffer *bytes)
{
    unlink(path); /* emptying it would wait for the disk */
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    need(file >= 0 && write(file, bytes->bytes, bytes->size) == (ssize_t)bytes->size &&
         !close(file));
}

void fuzz_fail(const char *what, const char *file, int line)
{
    char message[512];
    snprintf(message, sizeof message, "%s:%d: expected %s", file, line, what);
    __sanitizer_report_error_summary(message);
    abort();
}
