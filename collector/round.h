/* round.h - one pass of the collector: ask Slurm, and write what is new. */
#pragma once

#include "collector/capture_directory.h"
#include "collector/listing.h"
#include "collector/missed_ends.h"
#include "collector/program.h"
#include "collector/sstat.h"
#include "common/base/map.h"

/* What lasts from one round to the next. */
struct round_memory {
    struct entry_writer writer;
    struct sstat sstat;
    struct missed_ends missed_ends;
    int64_t sstat_due_ms; /* of a sparing collector */
    bool has_sought_named;
    bool sinfo_failure_told;
    struct map waiting_ends; /* see waiting_ends.h */
};

struct round_plan {
    const char *user; /* NULL for everyone's jobs */
    bool is_sparing;  /* see collector.h */
    const struct strings *named;
    int64_t interval_ms;
    int64_t keep_ms;
    time_t prune_before; /* 0 for no pruning */
    bool last;           /* so no end may wait for another round */
};

struct round_result {
    size_t listed;
    size_t live; /* jobs that have not ended; counted only when sparing */
    size_t written;
    size_t from_squeue; /* of those written */
    bool good;          /* squeue answered, and the files could be written */
    struct error why_not_good;
};

/* Returns -1 with the first failure, which a good round can have too. It has then still written all
 * that it could, and prunes only if squeue answered. */
int round_run(const struct round_plan *plan, struct round_memory *memory,
              struct round_result *result, struct error *err);

/* Writes the ends that still wait, without asking Slurm. For when no round will follow. */
int round_write_waiting(struct round_memory *memory, struct error *err);

/* What every kind of round is made of: asking squeue, and writing one job's entry.
 */

#define LIST_LIMIT_MS (60 * SECOND_MS)

enum {
    MAX_LIST_BYTES = 1024 * 1024 * 1024 /* about 800,000 jobs */
};

struct round {
    struct capture_directory *captures;
    struct entry_writer *writer;
    struct map *waiting_ends;
    bool may_wait;
    struct round_result *result;
    struct output queues[MOMENTS];
    struct listing listing;
    time_t listed_at;
    struct job_list list;
    struct capture_entry entry;
    int single_calls_left;
    int failed_single_calls;
    struct error *err;
    bool failed;
};

void round_fail(struct round *round, const struct error *err);
/* A failure that can leave an end unseen. */
void round_mark_incomplete(struct round *round, const struct error *err);
void round_flush(struct round *round);

/* `user` may be NULL. Returns false if it has spoilt the round. */
bool round_ask_squeue(struct round *round, enum moment moment, const char *user,
                      const char *format);

/* True if the job's file ends with the row's run and state. */
bool round_is_in_file(struct round *round, const struct squeue_row *row);
/* Writes the round's entry if it is news, and remembers that what has this record_hash is none. */
bool round_write_if_news(struct round *round, const struct squeue_row *row, int64_t record_hash);
/* From scontrol's answer for this job alone, or else from squeue's fields. `ask` is false if
 * scontrol is not to be asked. `record_hash` is as above, or 0. */
void round_write_alone(struct round *round, const struct listed_job *job,
                       const struct squeue_row *row, bool ask, int64_t record_hash);
/* Writes the waiting ends that the first squeue does not show: all, if it has not answered. This
 * comes before all else, so that a job's next run follows its end in the file. */
void round_write_expired_ends(struct round *round);
/* Forgets and prunes the jobs that Slurm no longer lists. */
void round_tidy(struct round *round, const struct round_plan *plan);

/* The two kinds. */
void round_for_site(struct round *round, const struct round_plan *plan,
                    struct round_memory *memory);
void round_for_user(struct round *round, const struct round_plan *plan,
                    struct round_memory *memory);
