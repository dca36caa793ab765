/* audience.h - who should hear of each event, by the manual's rules and the drawn settings alone.
 */
#pragma once

#include "unit/message_model/story.h"

enum duty {
    DUTY_NOT_TO_TELL,
    DUTY_MAY_TELL,
    DUTY_TO_TELL,
};

/* What one destination owes to one event. */
struct debt {
    enum duty duty;
    /* The route that decides; NULL if the event goes there only by its owner's wish. */
    const struct drawn_route *route;
    int route_number;
    bool is_awaited; /* by `me notify` */
    bool mentions;
    bool is_passed_on; /* it is owed only as a fallback */
};

struct audience {
    struct debt debts[PLACE_COUNT];
};

/* One for each of the story's facts, before any is passed to a fallback. The caller frees it. */
struct audience *audience_of_story(const struct story *story);

/* True if at that time a mute would keep the fact from the place, were it of that kind. */
bool audience_is_muted(const struct story *story, const struct fact *fact, enum kind kind,
                       int place, int64_t at);
/* True if, by that time, some route has sent any of the job's events to the place. */
bool audience_is_routed(const struct story *story, const struct subject *job, int place,
                        int64_t at);
bool audience_is_off(const struct story *story, int owner, int64_t at);
/* The end of the route's quiet hours if `at` is within them, or else `at`. `route` may be NULL. */
int64_t audience_quiet_until(const struct drawn_route *route, int64_t at);
