/* cause_words.h - the words in braces that a cause's texts may hold.
 *
 *   {n}            the exit code             {signal}       "SIGSEGV (segmentation fault)"
 *   {after}        " after 37s", or nothing  {step}         "exited with code 3"
 *   {limit}        the time limit            {left}         what is left of it
 *   {more_time}    "--time=2:00:00"          {more_memory}  a sentence with the option to raise
 *   {id}           the job, for a shell      {tasks}        "96 waiting tasks"
 *   {reservation}  its name                  {dependency}   why that cannot be met
 *   {by}           " by its owner", or nothing  {which_step}   "step 2", or "a step"
 *   {log_name}, {log_summary}, {log_advice}     the cause that its log shows
 *   {quiet}, {gpus_unused}  for how long        {holding}      "2 GPUs, 8 CPUs and 32 GiB" */
#pragma once

#include "common/model/event.h"
#include "common/model/snapshot.h"

struct cause_facts {
    const struct event *event;
    int64_t signal;
};

/* Writes one harmless line. Returns false if a word was not known. */
bool cause_words_fill(const char *text, const struct cause_facts *facts, char *out, size_t size);
