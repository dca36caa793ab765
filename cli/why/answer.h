/* answer.h - what `why` says about one job or array, for a terminal and as JSON. */
#pragma once

#include <jansson.h>

#include "daemon/message/message.h"

struct answer {
    struct message message;
    const char *excerpt; /* the log's lines, or NULL; borrowed from the event */
    struct lines notes;  /* what could not be learned */
    json_t *object;      /* answer_print adds the hints and the notes */
};

/* The event's alert, with all that the job's owner may see. */
struct answer answer_of_event(const struct event *event);
/* For a job that has raised no alert. `phrase` follows its name in the title. It has no hints. */
struct answer answer_of_live_job(const struct seen_job *seen, const char *heading,
                                 const char *phrase);

/* Moves `notes` to the answer. */
void answer_take_notes(struct answer *answer, struct lines *notes);

/* Prints the answer, and frees it. */
void answer_print(struct answer *answer, bool as_json);
