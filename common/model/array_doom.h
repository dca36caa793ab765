/* array_doom.h - the counts by which an array looks doomed. Pure. */
#pragma once

#include "common/model/array.h"

/* The commonest cause, if at least five tasks have failed of it, none has completed, and more wait
 * than have failed; or else NULL. A task that completed with errors counts as failed. */
const struct array_cause *array_doom_cause(const struct array_outcome *tasks);
