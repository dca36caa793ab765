/* wrap.h - sentences on stdout, for a person to read. */
#pragma once

#include "common/base.h"

/* Prints one line of prose, harmless, after `indent` spaces, and wrapped to fit the terminal. */
void print_wrapped(int indent, const char *format, ...) PRINTF_LIKE(2);
/* The same, in one of terminal.h's colours where stdout takes them. */
void print_coloured(const char *colour, const char *text);
