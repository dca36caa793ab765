/* metrics.h - the status in Prometheus's text format. No label names a user or a job. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* `status` is from status_gather. The caller frees the text. */
char *metrics_text(json_t *status, int64_t now);
