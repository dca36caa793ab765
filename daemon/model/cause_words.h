/* cause_words.h - the words in braces that a cause's texts may hold.
 *
 *   {n}            the exit code             {signal}       "SIGSEGV (segmentation fault)"
 *   {after}        " after 37s", or nothing  {step}         "exited with code 3"
 *   {limit}        the time limit            {left}         what is left of it
 *   {more_time}    "--time=2:00:00"          {more_memory}  a sentence with the option to raise
 *   {id}           the job, for a shell      {tasks}        "96 waiting tasks"
 *   {reservation}  its name                  {dependency}   why that cannot be met */
#pragma once

#include "model/snapshot.h"

struct cause_facts {
    const struct snapshot *job;
    int64_t signal;
};

/* Writes one harmless line. Returns false if a word was not known. */
bool cause_words_fill(const char *text, const struct cause_facts *facts, char *out, size_t size);
