#include "jobs/new_states.h"

#include "common/log.h"
#include "model/slurm_state.h"

enum {
    MOST_TOLD = 64 /* noise must not fill the log, or memory */
};

void new_states_log(struct strings *told, const struct snapshot *snapshot, const char *file)
{
    if (slurm_state_find(snapshot->state)->class == STATE_UNKNOWN && told->count < MOST_TOLD &&
        strings_add_new(told, snapshot->state))
        log_warning("%s: job %s is in the unknown state %.40s, which raises no event", file,
                    snapshot->job_id, snapshot->state);
}
