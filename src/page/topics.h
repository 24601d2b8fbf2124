/* The page's own questions. Private to this folder. */
#ifndef PAGE_TOPICS_H
#define PAGE_TOPICS_H

#include "model/stack_profile.h"
#include "page/page.h"

struct asking {
    const struct page_source *source;
    struct query query;
    size_t room;
    struct buffer *json;
    bool cut;
    struct buffer heading; /* the first that a view has for people */
};

/* Each appends its members of an object, and a comma after each; or fails. */
bool topic_about(struct asking *asking, struct error *err);
bool topic_timeline(struct asking *asking, struct error *err);
bool topic_flame(struct asking *asking, struct error *err);
bool topic_source(struct asking *asking, struct error *err);

/* What --probe names. */
bool asking_probe(const struct asking *asking, enum weight_kind *kind, struct error *err);

/* Appends a view's rows as an array, of at most `limit` unless that is 0. */
bool asking_add_rows(struct asking *asking, const struct view *view, uint64_t limit,
                     struct error *err);

/* The time of the recording, or what a flight recorder has kept of it, in equal parts. */
enum { PAGE_SLICES = 200 };
uint64_t page_duration_ns(const struct recording *recording);
struct slicing page_slicing(const struct recording *recording);

/* Puts a comma unless the array has just begun. */
void json_next_item(struct buffer *json);
void json_add_item(struct buffer *json, uint64_t number);
void json_add_text_or_null(struct buffer *json, const char *text);

static inline const char *json_bool(bool value)
{
    return value ? "true" : "false";
}

#endif
