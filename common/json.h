/* json.h - stored values to JSON and back, with unknown as null. */
#pragma once

#include <jansson.h>

#include "common/base.h"

/* Each returns a new reference. Text is made harmless; NULL and "" give null. */
json_t *text_value(const char *text);
json_t *number_value(int64_t number);
json_t *time_value(int64_t unix_seconds);

/* A member of an object: NULL, UNKNOWN or false if it is null. */
const char *text_member(const json_t *object, const char *name);
int64_t number_member(const json_t *object, const char *name);
int64_t time_member(const json_t *object, const char *name);
bool flag_member(const json_t *object, const char *name);
