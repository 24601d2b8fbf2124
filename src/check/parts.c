#include "check/parts.h"

#include "base/need.h"

struct part *parts_find(struct parts *parts, const char *name)
{
    uint32_t place = intern_number(&parts->names, name);
    need(place < parts->all.count ||
         ARRAY_PUSH(parts->all, (struct part){parts->names.all.items[place]}));
    return &parts->all.items[place];
}

void parts_add(struct parts *parts, struct recording *recording, const struct entry *entry,
               bool by_method, enum facet facet)
{
    struct shown_stack shown = {0};
    stack_show(recording, entry->stack, &shown);
    const struct shown_frame *frame = stack_users_frame(&shown);
    struct part *part = parts_find(parts, !by_method ? entry->subject
                                          : frame    ? frame_name(recording, frame)
                                                     : METHOD_RUNTIME);
    double size = entry->of[facet].value + entry->of[facet].more;
    if (size > part->largest) {
        part->largest = size;
        part->stack = entry->stack;
        part->file = frame ? frame->file : NULL;
        part->line = frame ? frame->line : 0;
    }
    part->is_users |= entry->is_users;
    part->stays += entry->stays;
    for (size_t i = 0; i < FACETS; i++)
        amount_add(&part->of[i], entry->of[i]);
    ARRAY_FREE(shown);
}

void parts_free(struct parts *parts)
{
    ARRAY_FREE(parts->all);
    intern_free(&parts->names);
}
