/* Stands between the runtime and the agent at AGENT, and makes the runtime differ from today's in
 * the way that DIFFERENCE names. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { INITIALIZE = 3, EVENT_DELIVERED = 95, CREATE_INSTANCE = 3, TABLE_HEAD = 2 };
enum { INFO_SLOTS = 160 }; /* with the destructor, and room to grow */

typedef uintptr_t word;
typedef int32_t method(word, word, word, word, word, word, word, word, word, word, word, word,
                       word);
#define PARAMETERS                                                                             \
    word self, word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, \
        word k, word l
#define PASS(real) (real)(self, a, b, c, d, e, f, g, h, i, j, k, l)

static method **info, *initialize, *event_delivered;

static int differs(const char *way)
{
    const char *chosen = getenv("DIFFERENCE");
    return chosen && strcmp(chosen, way) == 0;
}

/* Adds a word's size to one of the answers of a method. */
#define AMEND(name, slot, type, answer)        \
    static int32_t name(PARAMETERS)            \
    {                                          \
        int32_t result = PASS(info[slot]);     \
        if (result >= 0 && (answer))           \
            *(type *)(answer) += sizeof(word); \
        return result;                         \
    }

AMEND(function_info, 15, word, b)
AMEND(class_layout, 40, uint32_t, e)
AMEND(array_info, 46, word, e)
AMEND(string_layout, 60, uint32_t, a)
AMEND(object_size, 80, word, b)

/* Takes back what function_info has added. */
static int32_t static_address(PARAMETERS)
{
    a -= sizeof(word);
    return PASS(info[50]);
}

static int32_t refuse(void)
{
    return (int32_t)0x80131360; /* unsafe just now */
}

/* The tables of types are found by way of an array's items. */
static int32_t array_class(PARAMETERS)
{
    return c && !b ? 1 : PASS(info[11]);
}

static int32_t initialize_amended(PARAMETERS)
{
    static const struct {
        const char *way;
        int slot;
        void *amended;
    } changes[] = {
        {"type", 15, function_info}, {"type", 50, static_address},  {"class", 40, class_layout},
        {"array", 46, array_info},   {"string", 60, string_layout}, {"size", 80, object_size},
        {"walk", 36, refuse},        {"tables", 11, array_class},   {"statics", 50, refuse},
        {"statics", 68, refuse},
    };
    static method *copy[TABLE_HEAD + INFO_SLOTS];
    info = *(method ***)a;
    memcpy(copy, info - TABLE_HEAD, sizeof copy);
    for (size_t at = 0; at < sizeof changes / sizeof *changes; at++) {
        if (differs(changes[at].way))
            copy[TABLE_HEAD + changes[at].slot] = changes[at].amended;
    }
    *(method ***)a = copy + TABLE_HEAD;
    return PASS(initialize);
}

static int32_t deliver_amended(PARAMETERS)
{
    uint32_t event = (uint32_t)b;
    /* With one item fewer in the count, the items are longer. */
    if ((event == 16 && differs("roots")) || (event == 22 && differs("moves")))
        --*(uint32_t *)(g + 4);
    if ((event == 10 || event == 303) && differs("allocation"))
        f = 12;
    return PASS(event_delivered);
}

int32_t DllGetClassObject(const void *class_id, const void *iid, void **factory)
{
    static const uint8_t unknown[16] = {[8] = 0xc0, [15] = 0x46};
    int32_t (*real)(const void *, const void *, void **) =
        dlsym(dlopen(getenv("AGENT"), RTLD_NOW), __func__);
    int32_t result = real(class_id, iid, factory);
    method ***profiler;
    int32_t (*create)(void *, void *, const void *, void *) =
        (**(void ****)factory)[CREATE_INSTANCE];
    create(*factory, NULL, unknown, &profiler);
    initialize = (*profiler)[INITIALIZE];
    event_delivered = (*profiler)[EVENT_DELIVERED];
    (*profiler)[INITIALIZE] = initialize_amended;
    (*profiler)[EVENT_DELIVERED] = deliver_amended;
    return result;
}
