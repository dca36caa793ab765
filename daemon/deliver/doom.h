/* doom.h - whether an array looks doomed: its first tasks have failed alike, and most of it has yet
 * to run. The warning offers `scancel`, so any sign that some tasks can succeed rules it out. */
#pragma once

#include "common/model/event.h"
#include "daemon/deliver/current_cycle.h"

/* Judges by what the store knows of the array now. */
bool doom_is_evident(struct cycle *cycle, const char *cluster, const char *array_id);
