/* text_value.h - checks the values that are stored as text: paths, URLs, addresses and the like. */
#pragma once

#include "daemon/settings/value.h"

/* The text to store, which the caller frees. NULL if a problem was reported, or a file left unread.
 */
char *text_value_read(const struct setting_value *value);
