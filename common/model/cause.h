/* cause.h - why a job ended, or why it cannot start, in words. Only what the captures show. */
#pragma once

#include "common/model/event.h"
#include "common/model/event_kind.h"
#include "common/model/snapshot.h"

/* The words in braces that a cause's texts may hold.
 *
 *   {n}            the exit code             {signal}       "SIGSEGV (segmentation fault)"
 *   {after}        " after 37s", or nothing  {step}         "exited with code 3"
 *   {limit}        the time limit            {left}         what is left of it
 *   {more_time}    "--time=2:00:00"          {more_memory}  a sentence with the option to raise
 *   {id}           the job, for a shell      {tasks}        "96 waiting tasks"
 *   {reservation}  its name                  {dependency}   why that cannot be met
 *   {by}           " by its owner", or nothing  {which_step}   "step 2", or "a step"
 *   {log_name}, {log_summary}, {log_advice}     the cause that its log shows
 *   {comma}        "," if the text so far is a {log_summary} that names facts
 *   {quiet}, {gpus_unused}  for how long        {holding}      "2 GPUs, 8 CPUs and 32 GiB"
 *
 * Writes `text`, with those words filled in, as one harmless line. Returns false if the value of
 * one was not known. Only a row of causes.def can give {signal} its value. */
bool cause_words_fill(const char *text, const struct event *event, char *out, size_t size);

/* "11"; or "11 or 139", with an alternative such as a snapshot's exit_code_or. */
struct label exit_code_label(int64_t code, const char *alternative);

struct cause {
    const char *id;        /* stable, such as "time_limit"; NULL if no cause is known */
    struct label name;     /* stands alone, in counts: "exit 1" */
    char phrase[400];      /* follows the job's name: "exited with code 1 after 37s" */
    char advice[400];      /* the next step; empty if there is nothing true to add */
    bool from_log;         /* the job's log gives the cause, and not Slurm */
    bool advice_has_facts; /* or may have, so the job's owner chose some of its text */
    bool no_log;           /* the job wrote no output, so its path leads nowhere */
    bool files_unopened;   /* its paths may be what went wrong */
    bool about_memory;     /* the job's use of memory is worth stating */
    bool names_step;       /* the phrase says how a step ended */
};

/* The event must have a job. The result borrows from it. */
struct cause cause_of(const struct event *event);

/* True if a waiting job's reason will not clear by itself. A deliberate hold is not one. */
bool cause_is_stuck(const struct snapshot *snapshot);
/* True if a job waits on a limit for each user. It is stuck only once its sample shows a stall. */
bool cause_is_user_limit(const struct snapshot *snapshot);
/* True if a waiting job is stuck, or held. */
bool cause_will_last(const struct snapshot *snapshot);
