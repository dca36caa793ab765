/* line.h - the pieces that the lines of alerts and digests are made of. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/message.h"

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
