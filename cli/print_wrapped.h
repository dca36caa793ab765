/* print_wrapped.h - sentences on stdout, for a person to read. */
#pragma once

#include "common/base/base.h"

/* Prints one line of text, harmless, after `indent` spaces, and wrapped to fit the terminal.
 * `colour` is one of terminal.h's, or NULL. */
void print_coloured(const char *colour, int indent, const char *format, ...) PRINTF_LIKE(3);
#define print_wrapped(indent, ...) print_coloured(NULL, indent, __VA_ARGS__)
