/* node_states.h - asks sinfo, and keeps the file nodes.txt: each node's latest change, and all of
 * the last day's. The collector works without it. */
#pragma once

#include "collector/capture_directory.h"

/* Logs the first failure of sinfo, for which `failure_told` lasts from round to round. Returns -1
 * only if the file could not be written. */
int node_states_capture(struct capture_directory *captures, bool *failure_told, struct error *err);
