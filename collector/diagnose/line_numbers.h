/* line_numbers.h - what the numbers in one line of a log count. */
#pragma once

#include "common/base/span.h"

/* From the innermost loop to the outermost. */
enum count_level {
    COUNT_UNNAMED, /* "15/100", "file 15 of 100" or a bar's */
    COUNT_STEP,
    COUNT_EPOCH,
    COUNT_TRIAL,
};

struct count {
    enum count_level level;
    int64_t done;
    int64_t total;    /* UNKNOWN for "step 15" */
    bool is_fraction; /* as in "epoch 1.5" */
    struct span text; /* its digits, from `done` to `total` */
};

/* Takes the next count off `rest`, which is the end of `line`. Dates, times, sizes and ranks are no
 * counts. Returns false after the last. */
bool line_take_count(struct span line, struct span *rest, struct count *count);

/* The rank that wrote the line, by a label such as "[rank3]:" or srun's "3: "; or UNKNOWN. */
int64_t line_rank(struct span line);

/* Hashes, by which lines are compared. Only line_step gives 0. */

/* Of its counts, which every rank and every redraw of one step share; or 0 if it has none. */
uint32_t line_step(struct span line);
/* Of all but its digits and spaces. */
uint32_t line_shape(struct span line);
/* Of its words and numbers, but for those that change while work stands still: times and rates,
 * and which rank speaks. */
uint32_t line_state(struct span line);
