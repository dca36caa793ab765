/* message.h - one neutral message that feeds every renderer. Pure.
 * Its text is valid UTF-8 with no control characters, and bounded, but not escaped: any of it but
 * the site's own may have been chosen by a job's owner. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event.h"
#include "common/model/event_kind.h"

/* The pieces that the lines of alerts and digests are made of. */

#define FACT_SEPARATOR " · "

enum {
    MAX_NAME_BYTES = 60, /* so that the id and the cause always fit the title */
    MAX_WORD_BYTES = 40, /* a login, account, partition or cluster */
};

/* Adds a line, made harmless and cut to MESSAGE_MAX_LINE_BYTES. */
void line_add(struct strings *lines, const char *format, ...) PRINTF_LIKE(2);

/* The same for each line of `text` that is not blank. NULL adds none. */
void line_add_each(struct strings *lines, const char *text);

/* `text` made harmless and cut to `max_bytes`, which must fit a label. NULL gives "". */
struct label short_label(const char *text, size_t max_bytes);

/* The cluster, or NULL if it is not worth naming. */
const char *named_cluster(const struct event *event);

/* The path if a person can open it and find the job's output there, else NULL. */
const char *useful_path(const struct snapshot *job, const char *path);
/* snapshot_title, harmless and short. */
struct label job_title(const struct snapshot *job);

/* False for a later component of a heterogeneous job: Slurm names a log for it, but writes none. */
bool runs_the_script(const struct snapshot *job);

/* " SAST", or "" if the zone is unknown. */
struct label zone_suffix(const struct snapshot *job);

enum {
    MESSAGE_MAX_LINE_BYTES = 1200
};

struct message {
    enum tone tone;
    char *title; /* works alone, as a phone's preview */

    struct strings advice;     /* the site's own words */
    struct strings hints;      /* sentences: the next step, then particulars */
    struct strings places;     /* "Log: PATH" */
    struct strings link_names; /* the site's own, too */
    struct strings link_urls;  /* one for each name */
    struct strings facts;      /* whose it is and where it ran */
    char *footer;              /* "Ended 2025-08-25 09:41:10 SAST", or NULL */
};

void message_free(struct message *message);

/* The message as lines for a terminal or a log, each ending in a newline. The caller frees it. */
char *message_text(const struct message *message, bool colour);

/* Puts the site's advice and links into a message. */

/* Adds the first few of those that every one of the events has. */
void site_lines_add(struct message *message, const struct event *const *events, size_t count);
