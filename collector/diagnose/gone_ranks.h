/* gone_ranks.h - whether a launcher has said that a rank has gone while other ranks remain. */
#pragma once

#include "collector/diagnose/signatures.h"

enum {
    LISTED_TASKS = 512 /* higher ones are only counted */
};

/* Zeroed at first. It holds no pointers, and any bytes are safe in it. */
struct gone_ranks {
    /* The tasks of one step that srun has reported. */
    uint8_t listed[LISTED_TASKS / 8];
    uint32_t count;
    uint32_t highest;
    uint8_t has_ranks; /* the log has labels such as "[rank0]:" or "rank 1" */
    /* These three last until the log shows work. */
    uint8_t has_task_failed;
    uint8_t is_stopping; /* a launcher has begun to stop the other ranks */
    uint8_t has_stopped; /* or has ended them all */
};

/* Returns true if `line` is srun's word that a task failed, and was not merely stopped. */
bool gone_ranks_read(struct gone_ranks *gone, const struct signatures *signatures,
                     const char *line);
void gone_ranks_note_work(struct gone_ranks *gone);

/* `task_count` is the job's, or UNKNOWN. A step may have fewer. */
bool gone_ranks_leave_others(const struct gone_ranks *gone, int64_t task_count);
