/* Types and fields of managed objects. The caller sees to it that no GC moves an object meanwhile:
 * it is in a callback that hands it one, or in a hook. Thread-safe. */
#ifndef AGENT_OBJECTS_H
#define AGENT_OBJECTS_H

#include "agent/clr/profiling.h"
#include "base/buffer.h"

/* An object has a word of header before its address, and starts with a word for its type. */
enum {
    OBJECT_WORD = sizeof(void *),
    OBJECT_FIELDS = OBJECT_WORD, /* also the value in a box */
    OBJECT_LENGTH = OBJECT_WORD, /* of an array or a string */
    STRING_UNITS = OBJECT_LENGTH + 4,
    ARRAY_ITEMS = 2 * OBJECT_WORD, /* with several dimensions, their lengths come first */
};

static inline clr_id object_type(uintptr_t object)
{
    return *(const clr_id *)object;
}

/* The same by asking, which only a callback may do. 0 unless it is one that holds up GCs. */
clr_id object_ask_type(uintptr_t object);

/* Whether the runtime's strings are as above. A GC reads an array's length in the same place. */
bool objects_have_known_head(void);

/* Whether String.Empty starts with its type; true too until it exists. Not in a hook. */
bool objects_start_with_type(void);

/* What a runtime does that fails one of those. */
#define OBJECTS_OTHER_LAYOUT "lays out its objects in a way that is not known"

/* Whether the core library's exceptions have their message in the field `_message`. */
struct module;
bool objects_have_messages(const struct module *core);
#define OBJECTS_NO_MESSAGES \
    "exceptions have no messages, since its runtime keeps them in a way that is not known"

/* Gives that field, since the property would run the program's code; or 0, since IL can throw any
 * object. False if the field is not found. */
bool object_message(uintptr_t thrown, clr_id type, uintptr_t *string);

/* A static field of the core library. All is 0 if its type has not loaded: this loads none, which
 * would crash on a thread that the runtime does not know. Not in a hook. */
struct static_field {
    clr_id type, domain;
    clr_token field;
};

struct static_field static_field_find(const char *name_space, const char *type, const char *name);

/* 0 while its type is not initialized. */
uintptr_t static_field_address(struct static_field field);

/* Appends "System.Collections.Generic.List<System.String>". */
void type_add_name(clr_id type, struct buffer *out);

/* Where an instance has the field that this type itself declares; or 0. */
uint32_t type_field_offset(clr_id type, const char *name);

/* Appends as much of a string as a record takes. `string` may be 0. */
void object_add_string(uintptr_t string, struct buffer *out);

#endif
