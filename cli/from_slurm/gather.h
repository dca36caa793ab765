/* gather.h - a report from Slurm's accounting alone. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"
#include "daemon/report/period.h"

/* Returns a new reference to the document of daemon/report/document.h, or NULL unless every day
 * could be read. `cluster` is NULL for this host's own, and `account` for all. It shows its
 * progress on stderr, and takes SIGINT, SIGTERM and SIGHUP for a request to stop. */
json_t *from_slurm_gather(const char *cluster, struct period period, const char *account,
                          struct error *err);
