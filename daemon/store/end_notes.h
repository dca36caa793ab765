/* end_notes.h - what a job's other events change in an event's share of a report. Few events need a
 * note. It is made as the events arrive, because retention may take the others first. */
#pragma once

#include "common/model/event.h"
#include "daemon/store/store.h"

/* These numbers are stored. */
enum end_standing {
    END_REQUEUED = 1, /* the job ran again, so this is not its end */
    END_REPLACED = 2, /* Slurm later gave the same run another end */
};

/* Call it for each event of a job, once that is stored at `sequence`. */
void end_notes_update(struct store *store, int64_t sequence, const struct event *event);
