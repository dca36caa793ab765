/* workflow.h - the words of the summary of a workflow's run. `minimal` leaves out the names of its
 * folder, steps and samples, and the log. */
#pragma once

#include "daemon/message/message.h"

/* "Snakemake run in rnaseq: 3 steps failed, 2 since completed by a retry". The caller frees it. */
char *workflow_title(const struct event *summary, bool minimal);
enum tone workflow_tone(const struct event *summary);
/* Adds a line for each failed step, with its samples, cause and jobs, and what retries have done.
 */
void workflow_add_steps(struct lines *hints, const struct event *summary, bool minimal);
void workflow_add_log(struct lines *places, const struct event *summary);

/* The summary, if the events are just that and failures of its run; or else NULL. */
const struct event *workflow_find_summary(const struct event_list *events);
/* The failures whose ids the summary's lines leave out. The caller frees only `items`. */
struct event_list workflow_unnamed(const struct event *summary, const struct event_list *events);
/* Those of `events` that are the newest failure of a step that no retry has taken up, the worst
 * first. The caller frees only `items`. */
struct event_list workflow_unfinished(const struct event *summary, const struct event_list *events);
