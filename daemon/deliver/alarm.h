/* alarm.h - sends one health event without the store, for when the store is what has failed.
 * Routes, mutes and quiet hours apply as usual. It lives in memory, so a restart forgets it. */
#pragma once

#include "common/base/thread.h"
#include "common/model/event.h"
#include "daemon/deliver/current_cycle.h"

struct alarm;

/* Copies the event. */
struct alarm *alarm_create(const struct event *event);
/* Accepts NULL. */
void alarm_destroy(struct alarm *alarm);

const struct event *alarm_event(const struct alarm *alarm);

/* Posts to each destination that has yet to accept it, if a try is due. Call it about once a
 * second, outside a transaction. */
void alarm_send(struct alarm *alarm, struct cycle *cycle, struct waker waker);
