/* alert.h - the message about one event. `minimal` leaves out job names and paths. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/message.h"

/* message_free releases the result. */
struct message alert_compose(const struct event *event, bool minimal);
/* "lm-finetune (242645) exited with code 1 after 37s". The caller frees it. */
char *alert_summary(const struct event *event, bool minimal);
enum tone alert_tone(const struct event *event);
/* For an array's summary: adds its tasks under each cause, and how to submit them again, or how
 * to cancel an array that looks doomed. */
void alert_add_tasks(struct lines *hints, const struct event *summary);
