/* For `ctl static`: reads one static field, while the runtime is suspended. */
#include "agent/capture.h"
#include "agent/domains.h"
#include "agent/objects.h"
#include "agent/probes/table.h"
#include "agent/runtime.h"
#include "agent/values/encoder.h"
#include "agent/values/learner.h"
#include "agent/values/secrets.h"
#include "base/text.h"
#include "format/method_name.h"

enum { MAX_ROUNDS = 256 }; /* each learns the types that the one before it met */

struct candidate {
    struct module *module;
    clr_token type, token;
    struct learnt_field field;
    unsigned rank;
};

struct reading {
    struct value_types *types;
    bool tried;
    const char *pattern;
    struct candidate best;
    struct buffer name, rivals;
    struct nearest nearest;
    struct error err;

    clr_id class_id, domain;
    const struct value_type *type;
    bool has_address;
    struct encoder encoder;
};

static bool wanted(const struct options *options)
{
    return options->values.statics.count;
}

static bool start(struct instance *self)
{
    struct reading *reading = self->state;
    reading->pattern = self->capture->options.values.statics.items[0];
    reading->types = types_create(self->capture);
    reading->encoder = (struct encoder){reading->types, &self->capture->options.values};
    return reading->types;
}

/* The program's own fields go before .NET's, and the very name before one in another case. */
static void consider(struct reading *reading, struct candidate candidate, const char *name)
{
    candidate.rank = 1 + 2 * !module_is_installed(candidate.module) +
                     text_ends(name, reading->pattern) + 4 * text_equal(name, reading->pattern);
    if (candidate.rank > reading->best.rank) {
        reading->best = candidate;
        buffer_clear(&reading->name);
        buffer_clear(&reading->rivals);
        buffer_add_text(&reading->name, name);
    } else if (candidate.rank == reading->best.rank && reading->rivals.size < 200) {
        buffer_printf(&reading->rivals, ", %s (%s)", name, candidate.module->name);
    }
}

static void search_type(struct reading *reading, struct module *module, struct namer *namer,
                        clr_token type)
{
    const char *last = strrchr(reading->pattern, '.');
    struct tokens fields = {0};
    struct buffer name = {0}, storage = {0};
    facts_list_fields(module, type, &fields);
    ARRAY_EACH (token, fields) {
        struct candidate candidate = {module, type, *token};
        if (!facts_of_field(module, *token, &candidate.field) ||
            !(candidate.field.flags & FIELD_STATIC))
            continue;
        const char *own = field_name_for_user(candidate.field.name, &storage);
        if (module_is_installed(module) && !text_matches(last ? last + 1 : reading->pattern, own))
            continue;
        buffer_clear(&name);
        namer_add_type(namer, type, &name);
        buffer_printf(&name, ".%s", own);
        const char *text = buffer_text(&name);
        if (method_name_matches(reading->pattern, text, MATCH_ITSELF))
            consider(reading, candidate, text);
        else if (*own != '<')
            nearest_offer(&reading->nearest, reading->pattern,
                          method_name_tail(reading->pattern, text), text);
    }
    ARRAY_FREE(fields);
    buffer_free(&name);
    buffer_free(&storage);
}

static bool find(struct reading *reading, const struct learner *learner)
{
    ARRAY_EACH (item, learner->modules) {
        struct module *module = *item;
        struct namer namer = {.tables = &module->tables};
        for (uint32_t row = 1; module->has_tables && row <= module->tables.rows[TABLE_TYPE]; row++)
            search_type(reading, module, &namer, TOKEN(TABLE_TYPE, row));
        namer_free(&namer);
    }
    if (reading->rivals.size)
        return error_set(&reading->err, "Give more of the name, with its namespace.",
                         "'%s' names more than one field: %s (%s)%s", reading->pattern,
                         buffer_text(&reading->name), reading->best.module->name,
                         buffer_text(&reading->rivals));
    if (reading->best.module)
        return true;
    struct buffer names = {0};
    nearest_list(&reading->nearest, &names);
    error_set(&reading->err, "Write Type.Field.", "no static field that has loaded is named '%s'",
              reading->pattern);
    if (names.size)
        error_hint(&reading->err, "The nearest: %s.", buffer_text(&names));
    buffer_free(&names);
    return false;
}

static bool refuse(struct reading *reading, const char *why, const char *hint)
{
    return error_set(&reading->err, hint, "%s %s", buffer_text(&reading->name), why);
}

static bool prepare(struct reading *reading, struct learner *learner)
{
    static const char by_watching[] = "Watch a method that is given it, or returns it.";
    const struct candidate *found = &reading->best;
    struct class_facts facts;
    struct buffer storage = {0};
    if (found->field.flags & FIELD_LITERAL)
        return refuse(reading, "is a constant, which has no place in memory", "See its source.");
    if (tables_generic_parameter(&found->module->tables, found->type, 0))
        return refuse(reading, "is of a generic type, each instance of which has its own",
                      by_watching);
    if (found->module->flags & CLR_MODULE_COLLECTIBLE)
        return refuse(reading, "is in a collectible assembly, which may be unloading", by_watching);
    if (!learner_has_assemblies_of_token(learner, found->module, found->type))
        return refuse(
            reading, "is of a type that needs an assembly that has not loaded, or has loaded twice",
            "Try again once the program has used the type.");
    if (!COM_SUCCEEDS(runtime.info, GetClassFromTokenAndTypeArgs, found->module->id, found->type, 0,
                      NULL, &reading->class_id) ||
        !facts_of_class(reading->class_id, &facts) ||
        !(reading->domain = domain_of_module(found->module)))
        return refuse(reading, "is of a type that the runtime cannot load", by_watching);
    reading->type =
        is_secret(reading->encoder.options, field_name_for_user(found->field.name, &storage))
            ? &redacted_type
            : learner_slot(learner, &facts, found->field.type);
    buffer_free(&storage);
    return true;
}

static void read_field(void *argument)
{
    struct reading *reading = argument;
    void *address = NULL;
    reading->has_address = COM_SUCCEEDS(runtime.info, GetAppDomainStaticAddress, reading->class_id,
                                        reading->best.token, reading->domain, &address) &&
                           address;
    encoder_begin(&reading->encoder, 0);
    encoder_add(&reading->encoder, SLOT_RESULT,
                &(struct place_of_value){(uintptr_t)address, reading->type, .by_ref = true});
}

static void work(struct learner *learner, void *argument)
{
    struct reading *reading = argument;
    reading->err = (struct error){0};
    if (!objects_have_known_head() || !objects_start_with_type()) {
        error_set(&reading->err, "Use a newer clrsight.", "%s " OBJECTS_OTHER_LAYOUT, runtime.name);
        return;
    }
    if (!find(reading, learner) || !prepare(reading, learner))
        return;
    for (int round = 0; round < MAX_ROUNDS && (!round || reading->encoder.incomplete); round++) {
        learner_serve(learner);
        if (!runtime_while_suspended(read_field, reading)) {
            error_set(&reading->err, "Try again.", "the runtime could not be suspended");
            return;
        }
    }
    if (!reading->has_address)
        refuse(reading,
               "has no value to read: its type is not initialized yet, or it is [ThreadStatic]",
               "Try again once the program has used the type.");
}

static size_t send_value(struct capture *capture, struct encoder *encoder)
{
    size_t size = encoder_end(encoder);
    for (size_t sent = 0; sent < size;) {
        struct pool_slot *slot = pool_open_slot(&capture->pool, CHUNK_STATIC_VALUE, 0, 0);
        if (!slot)
            break;
        size_t part = MIN(size - sent, POOL_SLOT_BYTES);
        memcpy(pool_slot_bytes(&capture->pool, slot), encoder->bytes + sent, part);
        pool_publish(slot, part);
        pool_close_slot(&capture->pool, slot);
        sent += part;
    }
    return size;
}

static void tick(struct instance *self)
{
    struct reading *reading = self->state;
    if (reading->tried)
        return;
    reading->tried = true;
    error_set(&reading->err, "Try again.", "the runtime refused the agent's thread");
    types_work(reading->types, work, reading);
    struct static_field_record record = {
        *reading->err.message ? 0 : send_value(self->capture, &reading->encoder),
        buffer_text(&reading->name), reading->err.message, reading->err.hint};
    capture_define(self->capture, (struct record){RECORD_STATIC_FIELD, .static_field = record});
}

static void stop(struct instance *self)
{
    struct reading *reading = self->state;
    types_destroy(reading->types);
    encoder_free(&reading->encoder);
    buffer_free(&reading->name);
    buffer_free(&reading->rivals);
}

const struct probe static_field_probe = {
    .wanted = wanted,
    .events = CLR_REJIT,
    .without_main_slot = "no field can be read, since another profiler has the main slot",
    .state_bytes = sizeof(struct reading),
    .start = start,
    .tick = tick,
    .stop = stop,
};
