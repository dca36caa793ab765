/* readers.h - which jobs a destination's readers may know by name. A job's name goes only where
 * that job's own events would go, even in a message about another job. */
#pragma once

#include "common/model/event.h"
#include "daemon/deliver/current_cycle.h"

struct readers;

/* The readers of the failure's message at that destination. `is_passed_on` if it comes there as to
 * a fallback. The arguments must outlive the result. */
struct readers *readers_create(struct cycle *cycle, const struct destination_settings *destination,
                               const struct event *failure, bool is_passed_on);
void readers_destroy(struct readers *readers);

/* False too if it cannot be told yet, as while the owner's Unix groups are looked up. */
bool readers_may_know(const struct readers *readers, const struct seen_job *job);
