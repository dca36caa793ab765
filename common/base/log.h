/* log.h - one line to stderr, from any thread. Control characters are made harmless. */
#pragma once

#include <syslog.h>

#include "common/base/base.h"

/* Call before any thread starts. Lines get a priority when stderr is the journal, else a time.
 * Until then they start with the program's name, as a one-shot command's should. */
void log_as_daemon(void);

/* From then on only warnings and errors are logged. */
void log_only_trouble(void);

void log_line(int priority, const char *format, ...) PRINTF_LIKE(2);
#define log_error(...) log_line(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_line(LOG_INFO, __VA_ARGS__)
