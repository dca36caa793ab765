/* boundaries.h - finding the lines that bound a record and its free text.
 * Slurm escapes nothing, so a name or comment ends only where the next boundary is. */
#pragma once

#include "common/base/span.h"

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
