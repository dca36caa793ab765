/* row_record.h - a record in scontrol's layout, for a job of which scontrol gave none. Pure. */
#pragma once

#include "collector/squeue_row.h"

/* Appends it, marked Source=squeue. State, exit code, times, partition and nodes are the row's. The
 * rest is carried forward from `known`, a neutralised record of the same job. If that is absent,
 * the record is minimal: it has no name, account, paths or resources. */
void row_record_write(const struct squeue_row *row, struct span known, struct buffer *out);
