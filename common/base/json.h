/* json.h - our values to JSON and back, with unknown as null. */
#pragma once

#include <jansson.h>

#include "common/base/base.h"

/* Each returns a new reference. Text is cut at 8 KiB, and NULL gives null. */
json_t *text_to_json(const char *text);
/* Made harmless for a terminal too; "" gives null. */
json_t *line_to_json(const char *text);
/* The lines of `text` as one, of any length, with "; " between them. */
json_t *joined_lines_to_json(const char *text);
json_t *number_to_json(int64_t number);
json_t *time_to_json(int64_t unix_seconds);
/* Sets a member to text_to_json's value. */
void json_set_text(json_t *object, const char *name, const char *text);
/* Appends formatted text to an array, as line_to_json gives it. */
void json_add_line(json_t *array, const char *format, ...) PRINTF_LIKE(2);

/* A member of an object: NULL, UNKNOWN or false if it is null. */
const char *text_member(const json_t *object, const char *name);
int64_t number_member(const json_t *object, const char *name);
int64_t time_member(const json_t *object, const char *name);
bool flag_member(const json_t *object, const char *name);
