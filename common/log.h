/* log.h - one line to stderr, from any thread. Control characters are made harmless. */
#pragma once

#include "common/base.h"

/* Call before any thread starts. Lines get a priority when stderr is the journal, else a time.
 * Until then they start with the program's name, as a one-shot command's should. */
void log_as_daemon(void);

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);
