/* words.h - the sentences about a report's document, for a terminal and for a message. Pure. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* "412 jobs ended: 390 completed, 14 failed, 8 cancelled", or "no data". The caller frees each
 * result. */
char *report_headline(const json_t *report);
/* "3.5 CPU-hours and 1.2 GPU-hours went on failed jobs.", their part of all the hours used, and
 * likewise for requeued runs and hung jobs; or "". */
char *report_cost(const json_t *report);
/* Which time lacks data, if the period is partly covered; or "". */
char *report_gaps(const json_t *report);
/* True if the `coverage` of a period, a day or a row is that word. */
bool report_coverage_is(const json_t *object, const char *word);
/* True if a period reaches back to totals, which name no nodes. */
bool report_lacks_nodes(const json_t *report);
/* Of a period, a day or a row; 0 if it is NULL or has no data. */
int64_t report_jobs_ended(const json_t *object);
/* What a message says under the headline, a hint on each line. */
char *report_hints(const json_t *report);
