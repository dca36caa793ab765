#include "common/model/array_doom.h"

#include "common/base/text.h"

enum {
    FAILURES_ALIKE = 5
};

/* The cluster's own doing says nothing of the tasks that wait. The cause that has no id stands for
 * several. */
static bool says_tasks_are_faulty(const struct array_cause *cause)
{
    static const char *const others[] = {"node_failure", "boot_failure", "preempted", ""};

    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        if (text_equal(cause->id, others[i]))
            return false;
    return true;
}

const struct array_cause *array_doom_cause(const struct array_outcome *tasks)
{
    const struct array_cause *commonest = NULL;

    /* A task that has left no record may have completed. */
    if (tasks->completed > 0 || tasks->continued > 0 || tasks->unseen > 0 ||
        tasks->waiting <= tasks->failed + tasks->completed_with_errors)
        return NULL;
    for (size_t i = 0; i < tasks->cause_count; i++) {
        const struct array_cause *cause = &tasks->causes[i];

        if (cause->count >= FAILURES_ALIKE && says_tasks_are_faulty(cause) &&
            (!commonest || cause->count > commonest->count))
            commonest = cause;
    }
    return commonest;
}
