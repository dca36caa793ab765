/* word_search.h - finds any of a few words in one quick pass, where a pattern would be too slow. */
#pragma once

#include "common/base/span.h"

enum {
    WORD_SEARCH_SLOTS = 4096
};

/* Set `words`, and leave the rest zeroed. */
struct word_search {
    const char *const *words; /* in small letters, of three bytes or more. NULL ends the list */
    bool is_ready;
    bool may_start_word[WORD_SEARCH_SLOTS]; /* by a hash of three bytes */
};

/* The first of the words, in any case, that starts a word of `text` or a capitalised part of one:
 * "loss" is in "val_loss", "valLoss" and "lossy", but not in "gloss". Absent if there is none. */
struct span word_search_find(struct word_search *search, struct span text);
