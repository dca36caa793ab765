/* end_time.h - the moment under which a report counts an event. Pure, but for this machine's zone,
 * which stands in for a capture's zone if that is not known. */
#pragma once

#include "common/model/event.h"

/* Unix time. For an end it is Slurm's end time, for a requeue the end of the run before, and
 * otherwise the time of the capture. It is never later than observed_at, and is that if the capture
 * does not say. */
int64_t end_time_of(const struct event *event);
