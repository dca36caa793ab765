/* explain_array.h - what `explain` prints for an array: its failures, and no task's timeline. */
#pragma once

#include "common/base/json.h"

/* These take what explain_job gives. */
bool explain_is_one_array(const json_t *explanations);
void explain_print_array(const json_t *explanations);

/* The line of a job's values that routes and mutes filter on. */
void explain_print_filter_values(const json_t *job);
