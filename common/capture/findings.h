/* findings.h - the lines between a header and its record that say what the collector has learned
 * beyond scontrol's text, such as "Cause=gpu_out_of_memory". Pure. */
#pragma once

#include "common/base/buffer.h"
#include "common/model/snapshot.h"

enum {
    MAX_FINDINGS_BYTES = 8 * 1024 /* before one record; further lines are passed over */
};

enum finding {
    FINDING_CAUSE,
    FINDING_CAUSE_NAME,
    FINDING_CAUSE_SUMMARY,
    FINDING_CAUSE_ADVICE,
    FINDING_CAUSE_LINE,
    FINDING_CANCELLED_BY,
    FINDING_FAILED_STEP,
    FINDING_REQUEUE_CAUSE,
    FINDING_LEFT_NODES,
    FINDING_STEP_EXIT_CODE, /* outweighs DerivedExitCode, and has no member of its own */
    FINDING_COUNT
};

/* Which finding the line is, with its value; FINDING_COUNT if it is none. */
enum finding finding_read(struct span line, struct span *value);
const char *finding_label(enum finding finding);
/* Where a snapshot holds it, for any but the last. */
const char **finding_member(enum finding finding, struct snapshot *snapshot);
