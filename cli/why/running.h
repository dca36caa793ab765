/* running.h - the answer about a job that has started, and not ended: its use so far. */
#pragma once

#include "cli/why/answer.h"

struct answer running_answer(const struct seen_job *seen, bool is_callers);
