/* terminal.h - output for a person: colour, width, buffering, and lines and tables that fit. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "common/base/base.h"
#include "common/base/string_list.h"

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
 * file, and Ctrl-Z is put off. terminal_wants_colour and terminal_width still describe the real
 * stdout. */
void terminal_buffer_output(void);
void terminal_release_output(void);

/* Columns of text that fit the terminal. */
struct text_table {
    size_t columns;
    struct strings cells; /* row by row, the headings first */
};

/* `headings` are separated by tabs. */
struct text_table text_table_create(const char *headings);
/* Copies one cell for each column, made harmless. NULL shows as "-". */
void text_table_add(struct text_table *table, const char *const *cells);
/* Cuts the widest columns until the table fits. Prints nothing if it has no rows. */
void text_table_print(const struct text_table *table, FILE *out);
/* Prints and drops the rows so far if they are many, so that a long listing stays small. */
void text_table_print_if_long(struct text_table *table, FILE *out);
void text_table_free(struct text_table *table);

/* Prints one line of text, harmless, after `indent` spaces, and wrapped to fit the terminal.
 * `colour` is one of the COLOUR_ macros, or NULL. */
void print_coloured(const char *colour, int indent, const char *format, ...) PRINTF_LIKE(3);
#define print_wrapped(indent, ...) print_coloured(NULL, indent, __VA_ARGS__)
