#include "report/waiting.h"

struct group *place_group(struct inquiry *inquiry, struct groups *groups,
                          const struct shown_frame *user, const char *call)
{
    return groups_find(groups, &(struct group){{frame_name(inquiry->recording, user),
                                                user ? user->file : NULL, call},
                                               user ? user->line : 0});
}

const char *place_locate(struct inquiry *inquiry, const struct group *group)
{
    finding_locate(inquiry, group->texts[PLACE_METHOD], group->texts[PLACE_SOURCE], group->line);
    return inquiry_place(inquiry, group->texts[PLACE_METHOD], group->texts[PLACE_SOURCE],
                         group->line);
}

struct time_spent inquiry_wall_time(struct inquiry *inquiry)
{
    struct time_spent spent = {0};
    struct activity activity = inquiry_activity(inquiry);
    time_spent_add(&spent, CLOCK_OF_WALL, &activity);
    return spent;
}
