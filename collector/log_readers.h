/* log_readers.h - runs a child for each job whose logs are to be read, several at a time. */
#pragma once

#include "collector/log_child.h"
#include "common/base/map.h"

/* What lasts from round to round. A zeroed one, with its signatures set, is ready. */
struct log_readers {
    const struct signatures *signatures;
    struct map marks;    /* struct log_mark, by owner and path */
    struct map unreaped; /* children that were killed, and may be stuck in a filesystem */
    bool lack_of_rights_told;
};

/* `answer` is NULL if the logs could not be read in time. */
typedef void log_answer_f(void *context, size_t index, const struct log_answer *answer);

/* Fills in each question's marks, and calls `answered` once for each, as soon as it can. One
 * owner's hung files hold up no other owner's. It takes 10 seconds at most. */
void log_readers_ask(struct log_readers *readers, struct log_question *questions, size_t count,
                     log_answer_f *answered, void *context);

void log_readers_free(struct log_readers *readers);
