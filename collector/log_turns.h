/* log_turns.h - which running jobs' logs are looked at in a round, in what order, and with how much
 * patience. It keeps a hung filesystem from taking more than a moment of each round. */
#pragma once

#include "collector/logs/log_readers.h"
#include "collector/pace.h"

/* One run's place in the rotation. The times are monotonic. */
struct log_turn {
    void *run;
    const struct log_request *request;
    int64_t gpus;
    int64_t cpus;
    bool has_error;
    int64_t chosen_ms; /* when it last had its turn, even if that was lost */
    int64_t tried_ms;  /* when a child last came as far as its log */
    bool has_hung;     /* at that try */

    /* Set by log_turns_choose. */
    int64_t patience_ms;
    bool owner_has_hung;
    size_t likeness; /* how much of its path is that of its owner's last hung log */
};

/* What lasts from round to round. A zeroed one is ready. */
struct log_turns {
    struct pace pace;
    struct map hung_owners;
    int64_t patient_from_ms; /* until then, an owner whose log has hung gets only a moment */
};

/* Moves the turns of this round to the front of `all`, with each owner's together, and returns how
 * many they are: 20 a second at most. Logs that end in an error come first, then those of the jobs
 * that hold most, and a share is always left for those that have waited longest. */
size_t log_turns_choose(struct log_turns *turns, struct log_readers *readers, struct log_turn **all,
                        size_t count, int64_t interval_ms);

/* Call it for each turn whose log a child came to. */
void log_turns_note_try(struct log_turns *turns, struct log_turn *turn, bool has_hung);

void log_turns_free(struct log_turns *turns);
