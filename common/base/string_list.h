/* string_list.h - a list of strings that it owns. A zeroed list is empty. */
#pragma once

#include "common/base/span.h"

struct strings {
    char **items;
    size_t count;
};

/* Takes over `text`, and returns it. */
const char *strings_take(struct strings *list, char *text);
void strings_add(struct strings *list, const char *text);
/* Returns false, and adds nothing, if the list holds `text` already. */
bool strings_add_new(struct strings *list, const char *text);
/* Adds each trimmed, non-empty item of a comma-separated list. Commas in [] do not separate. */
void strings_add_split(struct strings *list, const char *text);

struct strings strings_copy(const struct strings *list);
bool strings_contain(const struct strings *list, const char *text);
bool strings_equal(const struct strings *first, const struct strings *second);
/* The caller frees the result. */
char *strings_join(const struct strings *list, const char *separator);
/* Leaves the list empty. */
void strings_free(struct strings *list);
