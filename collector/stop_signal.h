/* stop_signal.h - the request to stop: SIGTERM, SIGINT or SIGHUP. Once made, it stays made. */
#pragma once

#include "common/base/error.h"

/* From here on these signals no longer end the process. */
int stop_listen(struct error *err);

/* Readable once a stop is requested; -1 before stop_listen. */
int stop_descriptor(void);

/* Waits at most `timeout_ms` for a request. Returns true if there is one. */
bool stop_wait(int64_t timeout_ms);
bool stop_requested(void);
