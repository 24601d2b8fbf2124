#include "agent/values/reading.h"

#include "os/errors.h"
#include "os/memory.h"

enum { PAGE_BYTES = 4096 };

const uint8_t *encoder_copy(struct encoder *e, uintptr_t address, size_t size)
{
    uintptr_t here = (uintptr_t)&size, stack_end = (e->stack_end | (PAGE_BYTES - 1)) + 1;
    if (!size || (address >= here && address < stack_end && size <= stack_end - address))
        return (const uint8_t *)MAX(address, 1);
    struct os_errors errors = os_errors_save();
    if (!e->copies)
        e->copies = os_private_reserve(COPIES_BYTES);
    uint8_t *copy = e->copies && size <= COPIES_BYTES - e->copied ? e->copies + e->copied : NULL;
    size_t end = e->copied + size;
    if (copy && end > e->committed && os_private_commit(e->copies, end))
        e->committed = end;
    if (copy && end <= e->committed && os_peek(address, copy, size) == size)
        e->copied += (size + 7) & ~(size_t)7;
    else
        copy = NULL;
    os_errors_restore(errors);
    return copy;
}

uintptr_t encoder_peek_word(struct encoder *e, uintptr_t address)
{
    const uint8_t *at = address % sizeof address ? NULL : encoder_copy(e, address, sizeof address);
    return at ? load_word(at) : 0;
}

/* A MethodTable leads to its EEClass, perhaps by way of the one that it shares code with, and that
 * leads back. Should the runtime move those fields, nothing passes, and nothing is harmed. */
bool encoder_is_method_table(struct encoder *e, uintptr_t table)
{
    enum { TABLE_SIZE = 4, TABLE_CLASS = 16 + 3 * OBJECT_WORD, CLASS_TABLE = 2 * OBJECT_WORD };
    uintptr_t ee_class = encoder_peek_word(e, table + TABLE_CLASS);
    if (ee_class & 3) {
        uintptr_t shared = ee_class & ~(uintptr_t)3;
        const uint8_t *size = encoder_copy(e, table + TABLE_SIZE, 4),
                      *shared_size = encoder_copy(e, shared + TABLE_SIZE, 4);
        if (!size || !shared_size || load_count(size) != load_count(shared_size))
            return false;
        ee_class = encoder_peek_word(e, (table = shared) + TABLE_CLASS);
    }
    return ee_class && encoder_peek_word(e, ee_class + CLASS_TABLE) == table;
}

const struct value_type *encoder_ask_for(struct encoder *e, clr_id class_id)
{
    types_request(e->types, class_id);
    e->incomplete = true;
    return &unknown_type;
}
