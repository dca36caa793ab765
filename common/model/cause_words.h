/* cause_words.h - fills in the words in braces that the texts about a job hold. */
#pragma once

#include "common/model/event.h"

/* The words are these:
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
 *   {live_summary} both of those, for a job that is still running
 *   {quiet}, {gpus_unused}  for how long        {no_io}        "no I/O", or "next to no I/O"
 *   {holding}      "32 GPUs on 4 nodes"      {for_the_rest} " for another 41h", or nothing
 *   {ago}          of the log's cause        {still_running}  or "has ended since"
 *   {hung_for}     how long it went on after the error
 *   {successor}    the id of the job that carries on its work
 *   {done}         "15%", at its time limit  {time_by_pace} sentences that end in --time
 *
 * Writes `text`, with those words filled in, as one harmless line. Returns false if the value of
 * one was not known. */
bool cause_words_fill(const char *text, const struct event *event, char *out, size_t size);
/* The same, for a text that may hold {signal}. */
bool cause_words_fill_with_signal(const char *text, const struct event *event, int64_t signal,
                                  char *out, size_t size);

/* "11"; or "11 or 139", with an alternative such as a snapshot's exit_code_or. */
struct label exit_code_label(int64_t code, const char *alternative);
