/* text_table.h - columns of text that fit the terminal. */
#pragma once

#include "common/base/string_list.h"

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
