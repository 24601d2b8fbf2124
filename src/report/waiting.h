/* What the findings about threads that wait share. */
#ifndef REPORT_WAITING_H
#define REPORT_WAITING_H

#include "model/time_spent.h"
#include "report/inquiry.h"

struct time_spent inquiry_wall_time(struct inquiry *inquiry);

/* The texts of a group for a place in the user's code, and what it calls to wait. */
enum { PLACE_METHOD, PLACE_SOURCE, PLACE_CALL };

/* `user` and `call` may be NULL. */
struct group *place_group(struct inquiry *inquiry, struct groups *groups,
                          const struct shown_frame *user, const char *call);

/* Gives the latest finding that place, and returns it in words. */
const char *place_locate(struct inquiry *inquiry, const struct group *group);

#endif
