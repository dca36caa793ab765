/* missed_ends.h - ends that no round saw, from accounting. The file .accounted holds the time up to
 * which they have been sought, so that a collector that was down knows its gap. */
#pragma once

#include "collector/capture_entry.h"
#include "collector/entry_writer.h"
#include "collector/job_list.h"
#include "collector/sacct.h"

/* What lasts from round to round. A zeroed one is ready. */
struct missed_ends {
    int64_t due_ms;        /* of the next search */
    int64_t last_round_ms; /* by the wall clock, which goes on while a machine sleeps */
    bool last_failed;
};

struct missed_ends_plan {
    const char *user;            /* NULL for everyone's jobs */
    const struct strings *named; /* see named_jobs.h */
    int64_t interval_ms;
    int64_t keep_ms;
};

/* Call it in each round that has a whole list. It searches in the first, after a gap, and every
 * five minutes. It gives the writer each end that is in no file, and returns how many. */
size_t missed_ends_write(struct missed_ends *missed, const struct missed_ends_plan *plan,
                         const struct job_list *list, struct entry_writer *writer);
/* The same for the named jobs of the plan's user, however long ago they ended. */
size_t missed_ends_write_named(const struct missed_ends_plan *plan, const struct job_list *list,
                               struct entry_writer *writer);
