/* What describing a type takes. All of it runs under the learner's lock.
 */
#ifndef AGENT_VALUES_LEARNER_H
#define AGENT_VALUES_LEARNER_H

#include "agent/modules.h"
#include "agent/values/types.h"

enum { MAX_TYPE_ARGUMENTS = 32 };

struct learner {
    struct value_types *types;
    uint16_t serial;
    os_mutex lock;

    /* For the time of one piece of work. */
    struct capture *capture;
    struct module_list modules;
    ARRAY(struct draft {
        clr_id class_id;
        const struct value_type *type;
    })
    drafts; /* may point to one another, so hooks get them together */

    ARRAY(struct value_type *) all;
    uint32_t next_id, entries, depth;
    bool has_collectible;
    struct map definitions; /* by module and TypeRef row: the module and row that it means */
};

struct class_facts {
    struct module *module;
    clr_token token;
    clr_id parent, arguments[MAX_TYPE_ARGUMENTS];
    uint32_t argument_count;
};

struct learnt_field {
    const char *name;
    uint32_t flags;
    struct reader type;
};

enum { FIELD_STATIC = 0x10, FIELD_LITERAL = 0x40 };

/* describe.c. None of these returns NULL. */
const struct value_type *learner_describe(struct learner *learner, clr_id class_id);

/* Of a place that has this signature, in a type that has these facts. */
const struct value_type *learner_slot(struct learner *learner, const struct class_facts *owner,
                                      struct reader signature);

/* The same for what a pointer or a by-ref leads to, which the program itself may never need. */
const struct value_type *learner_target(struct learner *learner, const struct class_facts *owner,
                                        struct reader type);

/* types.c. Zeroed; NULL past the limit, or out of memory. */
struct value_type *learner_new_type(struct learner *learner);

/* Describes the types that were asked for, and lets hooks see all that are new. */
void learner_serve(struct learner *learner);

/* facts.c */
bool facts_of_class(clr_id class_id, struct class_facts *out);
bool facts_of_field(struct module *module, clr_token field, struct learnt_field *out);
bool facts_is_struct(clr_id class_id);
bool facts_is_collectible(clr_id class_id);

/* The tokens of all of a type's own fields, static ones too. */
struct tokens {
    clr_token *items;
    size_t count, capacity;
};

void facts_list_fields(struct module *module, clr_token type, struct tokens *out);

/* The bytes of a constant field. */
const uint8_t *facts_constant(struct module *module, clr_token field, size_t size);

/* Whether the metadata gives the type a size, rather than leaving that to its fields. */
bool facts_has_own_size(const struct class_facts *facts);

struct definition {
    struct module *module;
    clr_token token; /* 0 if it was not found */
};

/* resolve.c. Neither loads an assembly. The class that a signature names, or 0. */
clr_id learner_resolve(struct learner *learner, const struct class_facts *owner,
                       struct reader signature);
struct definition learner_definition(struct learner *learner, struct module *module,
                                     clr_token type);

/* The name of the assembly that a reference to a type points to. NULL for a definition, and for a
 * nested type. */
const char *learner_assembly_of(const struct module *module, clr_token type);

/* loading.c. Whether the runtime can load the type without loading an assembly, which runs the
 * program's handlers and may fail. If in doubt, no. These and learner_definition need only the
 * learner's `modules` and `definitions`, so any thread may call them with a learner of its own. */
bool learner_has_assemblies_of(struct learner *learner, struct module *module, struct reader type);
bool learner_has_assemblies_of_token(struct learner *learner, struct module *module,
                                     clr_token type);

#endif
