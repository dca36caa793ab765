/* progress.h - says on stderr how far the reading has come: on one line of a terminal, and
 * otherwise in a line at the start and every ten seconds. */
#pragma once

#include "common/base/base.h"

struct progress_line {
    /* The caller keeps these up to date. */
    int64_t day; /* a moment of the one that is being read */
    int64_t days_done;
    int64_t days;           /* of the period that is being read */
    bool is_for_comparison; /* that is the one before the period that was asked for */
    int64_t runs;

    bool is_terminal;
    int64_t due_ms;
    int64_t changed_ms; /* when the day or the count of runs last did */
    int64_t shown_day;
    int64_t shown_runs;
};

struct progress_line progress_start(void);
/* Does nothing until the next line is due. */
void progress_show(struct progress_line *progress);
/* Clears a terminal's line. */
void progress_end(const struct progress_line *progress);
