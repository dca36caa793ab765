#include "common/model/slurm_state.h"
#include <fnmatch.h>

static const struct slurm_state states[] = {
    {.name = "RUNNING", .class = STATE_RUNNING},
    {.name = "PENDING", .class = STATE_WAITING},
    {.name = "SUSPENDED", .class = STATE_SUSPENDED},
    {"COMPLETED", STATE_ENDED, EVENT_COMPLETED},
    {"FAILED", STATE_ENDED, EVENT_FAILED},
    {"CANCELLED", STATE_ENDED, EVENT_CANCELLED},
    {"TIMEOUT", STATE_ENDED, EVENT_TIMEOUT},
    {"OUT_OF_MEMORY", STATE_ENDED, EVENT_OUT_OF_MEMORY},
    {"NODE_FAIL", STATE_ENDED, EVENT_NODE_FAIL},
    {"PREEMPTED", STATE_ENDED, EVENT_PREEMPTED},
    {"BOOT_FAIL", STATE_ENDED, EVENT_BOOT_FAIL},
    {"DEADLINE", STATE_ENDED, EVENT_DEADLINE},
    {.name = "REQUEUE_HOLD", .class = STATE_HELD_FLAG},
    {.name = "RESV_DEL_HOLD", .class = STATE_HELD_FLAG},
    {.name = "SPECIAL_EXIT", .class = STATE_HELD_FLAG},
    {.name = "COMPLETING", .class = STATE_FLAG},
    {.name = "CONFIGURING", .class = STATE_FLAG},
    {.name = "EXPEDITING", .class = STATE_FLAG},
    {.name = "REQUEUED", .class = STATE_FLAG},
    {.name = "REQUEUED_CRON", .class = STATE_FLAG},
    {.name = "REQUEUE_FED", .class = STATE_FLAG},
    {.name = "RESIZING", .class = STATE_FLAG},

    {.name = "REVOKED", .class = STATE_FLAG},
    {.name = "SIGNALING", .class = STATE_FLAG},
    {.name = "STAGE_OUT", .class = STATE_FLAG},
    {.name = "STOPPED", .class = STATE_FLAG},
};

const struct slurm_state *slurm_state_find(const char *name)
{
    static const struct slurm_state unknown = {.name = "?", .class = STATE_UNKNOWN};

    for (size_t i = 0; name && i < ARRAY_SIZE(states); i++)
        if (strcmp(name, states[i].name) == 0)
            return &states[i];
    return &unknown;
}

bool slurm_state_any_matches(const char *glob)
{
    for (size_t i = 0; i < ARRAY_SIZE(states); i++)
        if (fnmatch(glob, states[i].name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}
