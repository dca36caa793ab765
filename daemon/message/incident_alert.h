/* incident_alert.h - the words for an `incident`, and for the jobs that it has hit. They name no
 * job of another owner, and no owner. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/line.h"

/* These take an event that has the text `incident`. The caller frees the first two. */
/* "filesystem fault and launch failed". */
char *incident_alert_causes(const struct event *event);
/* "filesystem fault: 14 jobs of 5 owners on 6 nodes". */
char *incident_alert_summary(const struct event *event);
void incident_alert_add_hints(struct lines *hints, const struct event *event);
/* Sets the members of the event object that tell of the incident. */
void incident_alert_add_to_json(json_t *object, const struct event *event);

/* Says that others are hit too, if any of a digest's jobs or of a summary's tasks or steps is in an
 * incident. */
void incident_alert_add_for_digest(struct lines *hints, const struct event_list *events);
void incident_alert_add_for_tasks(struct lines *hints, const struct event *summary);
void incident_alert_add_for_steps(struct lines *hints, const struct event *summary);
