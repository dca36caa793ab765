/* end_order.h - in which order a round deals with jobs that have ended. Pure.
 *
 * The round's budget may run out, and the last ends then go without extras. So the owners with the
 * fewest ends come first, and each owner's failures before the rest: a storm of ends takes nothing
 * from anyone's single failure. */
#pragma once

#include "collector/job_list.h"

struct end_turn {
    struct listed_job *job;
    int64_t uid;
    size_t owners_ends;
    bool is_failure;
};

/* The jobs that are not `captured`, and that have ended or that the second squeue no longer shows.
 * The caller frees the array. */
struct end_turn *end_order(const struct job_list *list, size_t *count);
