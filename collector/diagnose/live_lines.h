/* live_lines.h - follows a running job's lines in order: which show work, and which a fatal error
 * that no work has followed. */
#pragma once

#include "collector/diagnose/choice.h"
#include "collector/diagnose/gone_ranks.h"

enum {
    RECENT_LINES = 6
};

/* Different hashes, the latest first. */
struct recent_lines {
    uint32_t hashes[RECENT_LINES];
};

/* What the lines so far leave for the next. Zeroed at first. It holds no pointers, and any bytes
 * are safe in it. */
struct live_state {
    struct recent_lines shapes;
    struct recent_lines positions; /* of progress lines */
    struct gone_ranks gone;
    uint8_t traceback;   /* an enum exception_fate: of the one that is being written */
    uint8_t is_workflow; /* a workflow manager writes here, and outlives its steps' errors */
    uint8_t has_error;
    /* Since that error. */
    uint8_t late_steps;
    uint32_t last_late_step;
    uint32_t late_lines;
};

struct live_news {
    bool shows_work;
    struct choice error; /* among these lines, and after their last work */
};

/* Where `text` first has a word that errors and launchers use, or NULL. Without such a word, a line
 * is not tried against the built-in signatures. */
const char *live_lines_find_alarm(struct span text);

/* Returns true if `hash` was among them. */
bool recent_lines_add(struct recent_lines *recent, uint32_t hash);

/* For an error that another file shows: the other ranks' last steps may be written to this one. */
void live_state_start_error(struct live_state *state);
/* For lines that were passed over: the worst that they may have held. */
void live_state_assume_death(struct live_state *state);
/* For lines that were passed over: notes the last of those before the ones to be judged. */
void live_lines_skip(const struct signatures *signatures, const struct log_lines *lines,
                     struct live_state *state);

/* Follows the lines that are to be judged. Once the monotonic clock passes `deadline_ms`, it gives
 * no error. */
struct live_news live_lines_follow(const struct signatures *signatures,
                                   const struct log_lines *lines, int64_t task_count,
                                   int64_t deadline_ms, struct live_state *state);
