/* report_rows.h - prints what `report --by` has gathered. */
#pragma once

#include <jansson.h>

void report_rows_print_table(const json_t *rows, const char *key);
void report_rows_print_csv(const json_t *rows, const char *key);
