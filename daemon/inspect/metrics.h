/* metrics.h - the status as metrics. Pure. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* What status_gather gave, in Prometheus's text format, and the series of end_counts_to_json if
 * `ends` holds them. No label names a user or a job. The caller frees the text. */
char *metrics_text(json_t *status, int64_t now);
