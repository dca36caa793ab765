/* missed_ends.h - ends that no round saw, from accounting. The file .accounted holds the time up to
 * which they have been sought, so that a collector that was down knows its gap. */
#pragma once

#include "collector/entry_writer.h"

/* What lasts from round to round. A zeroed one is ready. */
struct missed_ends {
    int64_t due_ms;        /* of the next search */
    int64_t last_round_ms; /* by the wall clock, which goes on while a machine sleeps */
    bool last_failed;
    struct stretch searched; /* by the last search that found all */
};

/* Gives the writer each end that is in no file. Call it in each round that has a whole list, with
 * the time that was planned since the round before. It searches in the first round, after a gap,
 * and every five minutes. */
void missed_ends_write(struct missed_ends *missed, int64_t period_ms, const struct job_list *list,
                       struct entry_writer *writer);
/* The same at once for the named jobs of the collector's user, however long ago they ended. sacct
 * is asked once, and has `limit_ms`. */
void missed_ends_write_named(const struct strings *named, int64_t limit_ms,
                             const struct job_list *list, struct entry_writer *writer);

/* How long a search may wait for sacct, so that it delays the next round by under ten seconds. */
int64_t missed_ends_limit_ms(int64_t period_ms);
