/* document.h - a report as one JSON document, from which every form of output is made. Pure.
 *
 * A period has these members. Where there is no data, every count and amount is null.
 *   since, until      its bounds; `until` is the first moment after it
 *   coverage          "full", "partial" or "none"
 *   nodes_coverage    the same for what it says of nodes
 *   first_day, last_day   the dates of its first and last day that have data, or null
 *   gaps              each a `cluster` that lacks some or all data from `since` up to `until`
 *   SUMS              completed, failed, cancelled, planned, and X_cpu_hours and X_gpu_hours, where
 *                     X is used, failed, idle, hung or requeued: see enum held
 *   days              each with its `date`, `coverage` and SUMS. Days without data are listed too,
 *                     up to a year before the first that has some, and after the last
 *   causes, partitions, nodes   the ten with the most failures: `name` and `failed`
 *   by                for each of report_keys, a list of rows, the most failures first
 * A row has its name under the key's own word, `jobs`, SUMS, `failure_percent` and `coverage`. It
 * is compared with the period before in previous_failed, previous_failure_percent, change_points
 * and previous_coverage.
 *
 * The document is the current period, with `account`, which may be null, and `previous`. That is
 * the period before, whose rows are compared with nothing, or null if it has no data.
 *
 * cli/from_slurm/notes.h adds `notes`, a list of sentences that each form must show, and makes the
 * idle and hung hours null even where there is data. */
#pragma once

#include <jansson.h>

#include "daemon/report/report.h"

/* Returns a new reference. */
json_t *report_to_json(struct report *report);

/* To two decimals. A row's hours are exact, so that shares of them are true, and are rounded only
 * when they are printed. */
double report_rounded(double number);
