/* text_table.h - columns of text that fit the terminal. */
#pragma once

#include <stdio.h>

#include "common/string_list.h"

struct table {
    size_t columns;
    struct strings cells; /* row by row, the headings first */
};

/* `headings` are separated by tabs. */
struct table table_create(const char *headings);
/* Copies one cell for each column, made harmless. NULL shows as "-". */
void table_add(struct table *table, const char *const *cells);
/* Cuts the widest columns until the table fits. Prints nothing if it has no rows. */
void table_print(const struct table *table, FILE *out);
/* Prints and drops the rows so far if they are many, so that a long listing stays small. */
void table_print_if_long(struct table *table, FILE *out);
void table_free(struct table *table);
