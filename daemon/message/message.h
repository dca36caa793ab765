/* message.h - one neutral message that feeds every destination, and the words that alerts and
 * digests share. Pure. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event.h"
#include "common/model/event_kind.h"
#include "daemon/message/line.h"

struct message {
    enum tone tone;
    struct line title;         /* works alone, as a phone's preview */
    struct lines advice;       /* the site's own words, whose URLs may be links */
    struct lines hints;        /* sentences: the next step, then particulars */
    struct lines places;       /* "Log: PATH" */
    struct strings link_names; /* the site's own links */
    struct strings link_urls;  /* one for each name */
    struct lines facts;        /* whose job it is and where it ran */
    bool *is_cut;              /* see message_note_room; may be NULL */
    struct lines footer;       /* "Ended 2025-08-25 09:41:10 SAST", or no line */
};

void message_free(struct message *message);

/* A destination calls this with the room that it has given the hints, which name a digest's events.
 * It sets *is_cut if any is longer than `line_bytes`, or there are more than `lines`. */
void message_note_room(const struct message *message, size_t line_bytes, size_t lines);

/* Adds the first few of the site's advice and links that every one of the events has. */
void message_add_site_lines(struct message *message, const struct event *const *events,
                            size_t count);

/* The message as lines for a terminal or a log, each ending in a newline. The caller frees it. */
char *message_text(const struct message *message, bool colour);
/* One of the COLOUR_ macros of terminal.h. */
const char *message_title_colour(const struct message *message);

#define FACT_SEPARATOR " · "

enum {
    MAX_NAME_BYTES = 60, /* so that the id and the cause always fit the title */
    MAX_WORD_BYTES = 40, /* a login, account, partition or cluster */
};

/* `text` made harmless and cut to `max_bytes`, which must fit a label. NULL gives "". */
struct label short_label(const char *text, size_t max_bytes);

/* "node down" for "node_down". */
struct label words_of_id(const char *id);

/* Appends ", 3 WORDS", unless there are none. */
void add_count(struct buffer *out, int64_t count, const char *words);

/* " SAST", or "" if the job's zone is unknown. */
struct label zone_suffix(const struct snapshot *job);

/* Adds "cluster NAME" to a line of facts, unless the cluster has no name of its own. */
void add_cluster_fact(struct line *facts, const char *cluster);

/* The path if a person can open it and find the job's output there, else NULL. */
const char *useful_path(const struct snapshot *job, const char *path);

/* False for a later component of a heterogeneous job: Slurm names a log for it, but writes none. */
bool runs_the_script(const struct snapshot *job);
