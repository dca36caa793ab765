/* slurm_state.h - Slurm's job states. */
#pragma once

#include "common/model/event_kind.h"

enum state_class {
    STATE_WAITING,
    STATE_RUNNING,
    STATE_SUSPENDED,
    STATE_ENDED,
    STATE_HELD_FLAG, /* a flag that a held job rests in: its run's identity is settled */
    STATE_FLAG,      /* a passing flag such as COMPLETING: it hides the outcome and the run */
    STATE_UNKNOWN,   /* treated like a flag */
};

struct slurm_state {
    const char *name; /* as Slurm spells it */
    enum state_class class;
    enum event_kind end; /* for STATE_ENDED */
};

/* Never NULL: a name that is NULL or new to us gives a row of class STATE_UNKNOWN. */
const struct slurm_state *slurm_state_find(const char *name);
/* True if the glob matches the name of a state, in any case. */
bool slurm_state_any_matches(const char *glob);
