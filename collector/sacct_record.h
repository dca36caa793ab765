/* sacct_record.h - an entry for a run that only accounting still knows. */
#pragma once

#include "collector/capture_entry.h"
#include "collector/sacct.h"

/* The run as squeue would have shown its end. It points into the run. */
struct squeue_row sacct_record_row(const struct sacct_run *run, int64_t restarts);

/* `earlier` is as for entry_carry_forward. Where that has nothing, accounting's own fields serve.
 */
bool sacct_record_make_entry(struct capture_entry *entry, const struct sacct_run *run,
                             const struct squeue_row *row, struct span earlier);
