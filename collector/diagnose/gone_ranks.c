#include "collector/diagnose/gone_ranks.h"

enum {
    MAX_TASK = 10000000
};

static bool is_listed(const struct gone_ranks *gone, int64_t task)
{
    return task < LISTED_TASKS && (gone->listed[task / 8] & 1U << task % 8);
}

static void add_tasks(struct gone_ranks *gone, int64_t first, int64_t last)
{
    /* A task ends once, so this is another step. */
    if (is_listed(gone, first)) {
        memset(gone->listed, 0, sizeof(gone->listed));
        gone->count = gone->highest = 0;
    }
    for (int64_t task = first; task <= last && task < LISTED_TASKS; task++)
        gone->listed[task / 8] |= (uint8_t)(1U << task % 8);
    gone->count += (uint32_t)(last - first + 1);
    gone->highest = MAX(gone->highest, (uint32_t)last);
}

/* `list` starts as "0-3,7: Killed" does. */
static void add_list(struct gone_ranks *gone, struct span list)
{
    do {
        int64_t first = span_take_number(&list);
        int64_t last = span_take_byte(&list, '-') ? span_take_number(&list) : first;

        if (first == UNKNOWN || last < first || last > MAX_TASK)
            return;
        add_tasks(gone, first, last);
    } while (span_take_byte(&list, ','));
}

bool gone_ranks_read(struct gone_ranks *gone, const struct signatures *signatures, const char *line)
{
    struct span before_list = patterns_find(&signatures->classes[LINES_TASK_ENDED], span_of(line));

    if (signatures_fit(signatures, LINES_RANKS_STOPPING, line)) {
        gone->is_stopping = true;
        gone->has_stopped = false;
    } else if (signatures_fit(signatures, LINES_RANKS_STOPPED, line)) {
        gone->is_stopping = false;
    }
    if (signatures_fit(signatures, LINES_STEP_CANCELLED, line) ||
        (span_starts(span_of(line), "srun: ") && strstr(line, " Terminating ")))
        gone->has_stopped = true;
    if (!before_list.start)
        return false;
    add_list(gone, span_of(before_list.end));
    gone->has_task_failed = true;
    return !gone->has_stopped;
}

void gone_ranks_note_work(struct gone_ranks *gone)
{
    gone->has_task_failed = gone->is_stopping = gone->has_stopped = false;
}

bool gone_ranks_leave_others(const struct gone_ranks *gone, int64_t task_count)
{
    if (gone->has_stopped)
        return false;
    if (gone->is_stopping)
        return true;
    if (!gone->has_task_failed)
        return false;
    if (gone->count <= gone->highest)
        return true;
    /* Tasks 0 to N have all gone, and the step may have had no more. */
    return gone->has_ranks && gone->count < task_count;
}
