/* task_list.h - Slurm's lists of array tasks, such as "3" or "1,5-99:2%4". */
#pragma once

#include "common/base/span.h"

/* Slurm's "no value", where it has no task to name. */
#define NO_TASK_ID "4294967294"

struct task_range {
    int64_t first;
    int64_t last;
    int64_t step;
};

/* Takes the next range off the front. False at the end, and at what is no range. */
bool task_list_take(struct span *list, struct task_range *range);

bool task_list_holds(const char *list, int64_t task);
/* UNKNOWN for NULL, and for a list that Slurm has cut short. */
int64_t task_list_count(const char *list);
