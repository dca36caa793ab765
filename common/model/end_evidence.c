#include "common/model/end_evidence.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/model/slurm_state.h"

enum {
    ABANDONED_AFTER_SECONDS = 10 * MINUTE,
    ENOUGH_ABANDONED = 3,
};

void end_evidence_add(struct end_evidence *evidence, const char *state, int64_t age_seconds)
{
    enum state_class class = slurm_state_find(state)->class;

    evidence->all++;
    evidence->ended += class == STATE_ENDED;
    evidence->completing += text_equal(state, "COMPLETING");
    evidence->abandoned += class == STATE_RUNNING && age_seconds >= ABANDONED_AFTER_SECONDS;
}

const char *end_evidence_warning(const struct end_evidence *evidence)
{
    if (evidence->all == 0 || evidence->ended > 0)
        return NULL;
    if (evidence->completing == evidence->all || evidence->completing >= ENOUGH_ABANDONED)
        return "its captures never show an end, only COMPLETING, as an epilog's do. Most failures "
               "are told two minutes late, and cancellations and successes not at all. Capture "
               "each "
               "job after its end, or run jobherald capture";
    if (evidence->abandoned >= MIN(evidence->all, ENOUGH_ABANDONED))
        return "its captures never show an end: they stop while the job runs, so no failure can be "
               "told. Capture each job after its end, or run jobherald capture";
    return NULL;
}
