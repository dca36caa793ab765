/* terminal.h - what the stream in front of a person can show, and when. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define COLOUR_RED "\033[1;31m"
#define COLOUR_GREEN "\033[1;32m"
#define COLOUR_YELLOW "\033[1;33m"
#define COLOUR_BOLD "\033[1m"
#define COLOUR_DIM "\033[2m"
#define COLOUR_OFF "\033[0m"

/* True for a terminal, unless NO_COLOR is set or TERM is "dumb". */
bool terminal_wants_colour(FILE *stream);

/* Columns of the terminal, or of $COLUMNS; 0 when there is no limit. */
size_t terminal_width(FILE *stream);

/* Between these two the process never waits for whoever reads stdout: output is kept in a temporary
 * file, and Ctrl-Z is put off. The two calls above still describe the real stdout. */
void terminal_hold_output(void);
void terminal_release_output(void);
