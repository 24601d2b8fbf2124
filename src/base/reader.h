/* Bounds-checked reading of untrusted bytes. Failure is sticky: decode, then check `failed`. */
#ifndef BASE_READER_H
#define BASE_READER_H

#include "base/common.h"

#include <string.h>

struct reader {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct reader reader_of(const void *bytes, size_t size)
{
    return (struct reader){.next = bytes, .left = size};
}

static inline bool reader_fail(struct reader *r)
{
    r->failed = true;
    r->left = 0;
    return false;
}

/* Borrows `size` bytes, or returns NULL. */
static inline const uint8_t *reader_take(struct reader *r, uint64_t size)
{
    if (r->failed || size > r->left || !r->next) {
        reader_fail(r);
        return NULL;
    }
    const uint8_t *bytes = r->next;
    r->next += size;
    r->left -= (size_t)size;
    return bytes;
}

static ALWAYS_INLINE uint64_t load_fixed(const uint8_t *bytes, size_t size)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "as all formats here are");
    uint64_t value = 0;
    if (__builtin_constant_p(size)) {
        memcpy(&value, bytes, size);
        return value;
    }
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static ALWAYS_INLINE uint64_t reader_fixed(struct reader *r, size_t size)
{
    const uint8_t *bytes = reader_take(r, size);
    return bytes ? load_fixed(bytes, size) : 0;
}

static inline uint8_t reader_byte(struct reader *r)
{
    return (uint8_t)reader_fixed(r, 1);
}

static ALWAYS_INLINE uint64_t reader_varint(struct reader *r)
{
    if (LIKELY(r->left >= 2 && !(r->next[0] & r->next[1] & 0x80))) {
        /* One byte or two, without a branch: in a trace the choice is a coin toss. */
        unsigned wide = r->next[0] >> 7;
        uint64_t value = (r->next[0] & 0x7fu) | ((r->next[1] << 7) & -wide);
        r->next += 1 + wide;
        r->left -= 1 + wide;
        return value;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && r->left; shift += 7) {
        uint8_t byte = *r->next++;
        r->left--;
        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader_fail(r);
    return 0;
}

/* Borrows a NUL-terminated string. Returns "" on failure. */
static inline const char *reader_string(struct reader *r)
{
    const uint8_t *end = r->left ? memchr(r->next, 0, r->left) : NULL;
    if (!end) {
        reader_fail(r);
        return "";
    }
    const char *text = (const char *)r->next;
    reader_take(r, (uint64_t)(end - r->next) + 1);
    return text;
}

#endif
