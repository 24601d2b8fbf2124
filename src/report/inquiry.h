/* One process under examination, and what all who look for findings in it share. */
#ifndef REPORT_INQUIRY_H
#define REPORT_INQUIRY_H

#include "base/need.h"
#include "base/units.h"
#include "report/report.h"
#include "views/ask.h"
#include "views/groups.h"

#define MB INT64_C(1000000)

enum { MOST_OF_A_KIND = 3 };

struct inquiry {
    struct report_findings *report;
    struct query *query;
    struct recording *recording;
    struct process *process;
    struct selection selection; /* this process, and the time that is being looked at */
    uint64_t from_ns, to_ns;    /* that time, within what the recording has */
    enum topic topic;
    uint64_t paused_ns; /* of that time; 0 for a topic that is recorded through a pause */
    bool missed;
    struct shown_stack shown;
    struct buffer text;
};

void look_for_leaks(struct inquiry *inquiry);
void look_for_waste(struct inquiry *inquiry);
void look_outside_the_heap(struct inquiry *inquiry);
void look_for_undisposed(struct inquiry *inquiry);
void look_for_starvation(struct inquiry *inquiry);
void look_for_blocking(struct inquiry *inquiry);
void look_for_contention(struct inquiry *inquiry);
void look_for_exceptions(struct inquiry *inquiry);
void look_for_gc_pauses(struct inquiry *inquiry);
void look_for_allocation(struct inquiry *inquiry);
void look_at_startup(struct inquiry *inquiry);
void look_for_hot_path(struct inquiry *inquiry);

/* These say that the topic was not looked for, and return false. */
bool inquiry_miss(struct inquiry *inquiry, const char *why);
bool inquiry_put_off(struct inquiry *inquiry);

/* True if the process has the probe; otherwise the topic is missed. */
bool inquiry_needs(struct inquiry *inquiry, const char *probe);

/* False, and the topic is put off, if the report hurries and the heap is too large for that. */
bool inquiry_can_load_heap(struct inquiry *inquiry);

/* `flags` has single spaces between its words. A failure misses the topic. Free the answer. */
bool inquiry_ask(struct inquiry *inquiry, struct answer *answer, const struct view *view,
                 const char *flags);

struct activity inquiry_activity(struct inquiry *inquiry);

static inline struct time_range inquiry_range(const struct inquiry *inquiry)
{
    return (struct time_range){inquiry->from_ns, inquiry->to_ns};
}

/* From end to end. Never 0. */
static inline uint64_t inquiry_span_ns(const struct inquiry *inquiry)
{
    return MAX(process_watched_ns(inquiry->process, inquiry_range(inquiry)), 1);
}

/* What rates are over: the time in which the topic was recorded. Never 0. */
static inline uint64_t inquiry_ns(const struct inquiry *inquiry)
{
    return MAX(inquiry_span_ns(inquiry) - inquiry->paused_ns, 1);
}

/* Narrows the time for the rest of this topic. */
void inquiry_narrow(struct inquiry *inquiry, uint64_t from_ns, uint64_t to_ns);

/* "within 4.00 s", or if the time was narrowed, "from 2.00 s to 6.00 s". */
const char *inquiry_when(struct inquiry *inquiry);

/* Text that lasts as long as the report. */
const char *inquiry_text(struct inquiry *inquiry, const char *format, ...) PRINTF_LIKE(2, 3);
const char *inquiry_short_type(struct inquiry *inquiry, const char *type);

/* "Cart.Add (Cart.cs:12)". `method` and `file` may be NULL. */
const char *inquiry_place(struct inquiry *inquiry, const char *method, const char *file,
                          uint64_t line);

/* Starts a finding. The calls below add to the latest. */
void finding_begin(struct inquiry *inquiry, const char *kind, double weight, const char *format,
                   ...) PRINTF_LIKE(4, 5);
void finding_say(struct inquiry *inquiry, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_locate(struct inquiry *inquiry, const char *method, const char *file, uint64_t line);

/* It gets the process and the time too. `value`, unless NULL, is that of the last of `flags`. */
void finding_command(struct inquiry *inquiry, const char *view, const char *flags,
                     const char *value);

static inline double share_of(uint64_t part, uint64_t whole)
{
    return (double)part / (double)MAX(whole, 1);
}

static inline uint64_t rate_of(uint64_t amount, uint64_t ns)
{
    return (uint64_t)MIN(share_of(amount, ns) * NS_PER_SECOND, 1e16);
}

bool name_is_frameworks(const char *name);

#define NUMBER_AT(answer, row, column) (answer_cell(&(answer), row, column).number)
#define TEXT_AT(answer, row, column) (answer_cell(&(answer), row, column).text)

#endif
