/* syntax.h - the lines and keys of `scontrol show job`, and the boundaries of a record's free text.
 * Slurm escapes nothing, so a name or comment ends only where the next boundary is. */
#pragma once

#include "common/base/span.h"

/* The next newline, or `end`. */
static inline const char *line_end(const char *at, const char *end)
{
    const char *newline = memchr(at, '\n', (size_t)(end - at));

    return newline ? newline : end;
}

/* The start of the line that `at` is in, but not before `first`. */
static inline const char *line_start(const char *first, const char *at)
{
    const char *newline = memrchr(first, '\n', (size_t)(at - first));

    return newline ? newline + 1 : first;
}

/* Passes blanks on this line, and what editors and browsers leave there: byte order marks,
 * no-break spaces and NULs. */
static inline const char *skip_blanks(const char *at, const char *end)
{
    while (at < end) {
        if ((is_space(*at) && *at != '\n') || *at == '\0' || *at == '\xA0')
            at++;
        else if ((signed char)*at > 0)
            break;
        else if (span_starts((struct span){at, end}, "\xC2\xA0"))
            at += 2;
        else if (span_starts((struct span){at, end}, "\xEF\xBB\xBF"))
            at += 3;
        else
            break;
    }
    return at;
}

/* The first white space, or `end`. */
static inline const char *word_end(const char *at, const char *end)
{
    while (at < end && !is_space(*at))
        at++;
    return at;
}

static inline int64_t count_lines(const char *at, const char *end)
{
    int64_t count = 0;

    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

/* At most `limit` bytes from `at`. */
static inline struct span within(const char *at, const char *end, size_t limit)
{
    return (struct span){at, (size_t)(end - at) > limit ? at + limit : end};
}

/* Where a key stands in a record, in the order that Slurm prints them. */
enum key_place {
    PLACE_UNKNOWN,
    PLACE_IDS,       /* on the first line, before the name */
    PLACE_OWNER,     /* the name and the user */
    PLACE_STATE,     /* words that Slurm chooses, up to SubmitTime's line */
    PLACE_RESOURCES, /* and those after that line */
    /* Free text, chosen by the job's owner. */
    PLACE_COMMAND,
    PLACE_SUBMIT_LINE,
    PLACE_WORK_DIR,
    PLACE_OTHER_TEXT, /* AdminComment and the like, in no fixed order */
    PLACE_COMMENT,
    PLACE_EXTRA,
    PLACE_STD_ERR,
    PLACE_STD_IN,
    PLACE_STD_OUT,
    PLACE_AFTER_TEXT, /* words again */
};

/* The keys that we use, or must step over with care. Their order means nothing. */
enum key {
    KEY_UNKNOWN,
#define READ(type, member, format, key, ...) key,
#define DERIVED(...)
#include "common/model/fields.def"
#undef READ
#undef DERIVED
    /* Keys that have no field of their own. */
    KEY_PRIORITY,
    KEY_REQUEUE,
    KEY_RUN_TIME,
    KEY_LAST_SCHED_EVAL,
    KEY_NUM_CPUS,
    KEY_CPUS_PER_TASK,
    KEY_OVER_SUBSCRIBE,
    KEY_EXCLUSIVE,
    KEY_CPUS_PER_TRES,
    KEY_ELIGIBLE_TIME,
    KEY_REQ_TRES,
    KEY_ALLOC_TRES,
    KEY_JOB_GRES,
    KEY_NODES,
    KEY_MIN_CPUS_NODE,
    KEY_GRES,
    KEY_SUBMIT_LINE,
    KEY_OTHER_TEXT,
    KEY_EXTRA,
    KEY_TRES_PER_JOB,
    KEY_TRES_PER_NODE,
    KEY_TRES_PER_TASK,
    KEY_MAIL_USER,
    KEY_COUNT,
};

struct key_row {
    const char *spelling;
    enum key line; /* the key that opens the line on which Slurm prints this one */
    enum key_place place;
};

extern const struct key_row keys[KEY_COUNT];

/* The key of the "Key=value" that `text` starts with. Sets *value to just after the "=", or to
 * NULL if the first word has none. */
enum key key_read(struct span text, const char **value);

static inline bool key_is_free_text(enum key key)
{
    return keys[key].place >= PLACE_COMMAND && keys[key].place < PLACE_AFTER_TEXT;
}

/* True if `text` starts "JobId=N ". */
bool boundary_is_job_line(struct span text);

/* The first "JobId=N JobName=" (or its array or het form) anywhere in `line`, or NULL. */
const char *boundary_find_glued_job(struct span line);

/* True if a line of `text`, other than the first, is a job line. */
bool boundary_has_job_line(struct span text);

struct user_line {
    const char *start; /* of "UserId=", or of the login where a site has lost that key */
    struct span login;
    const char *group; /* "GroupId=" */
};

/* The first "[UserId=]login(uid ...) GroupId=" in `text`, whose start counts as a line's. */
bool boundary_find_user(struct span text, struct user_line *user);

/* The first `key`, such as "WorkDir=", that opens a later line of `text`; or that follows any
 * blank, in a record that is all on `one_line`. NULL if there is none. */
const char *boundary_find_key(struct span text, const char *key, bool one_line);

/* As boundary_find_key for "WorkDir=", which ends a command. If another job's Command= comes
 * first, this record was cut short: then `text` is cut there too, and the result is NULL. */
const char *boundary_find_work_dir(struct span *text, bool one_line);

/* As boundary_find_key for a "StdErr=" that has "StdIn=" after it, which ends a comment. */
const char *boundary_find_std_err(struct span text, bool one_line);

/* Where free text that starts `line` ends in a one-line record: at the next key, or line.end. */
const char *boundary_end_of_text(struct span line);

/* The start of a file, up to where the text of a job's owner can first appear. */
struct span boundary_before_owner_text(struct span head);
