/* event.h - something that happened, with all that is needed to tell it. */
#pragma once

#include "common/base/hash.h"
#include "common/model/array.h"
#include "common/model/facts.h"
#include "common/model/job.h"
#include "common/model/snapshot.h"

/* What an event that has no job says. Any of it may be NULL. */
struct event_text {
    const char *summary;
    const char *path_hint; /* a sentence that names a path, which `minimal` leaves out */
    const char *hints;     /* one on each line */
    /* These three are for any event, and not stored with it. */
    const char *passed_on; /* why it comes to a fallback */
    const char *advice;    /* the site's, one on each line */
    const char *links;     /* the site's: on each line a name, a tab and a URL */

    const char *steps; /* of a workflow's summary, and of no other: see workflow_outcome.h */
};

/* A job that waited for a failed one, and so can never start. */
struct blocked_job {
    const char *id;       /* as scancel takes it */
    const char *title;    /* "" if it has none to show; NULL if the reader may not know the job */
    int64_t is_cancelled; /* each of these four is 0 or 1 */
    int64_t is_own;       /* it has the same owner as the failed job */
    int64_t is_named;     /* the message must give its id */
    int64_t has_more;     /* the failure may block more jobs than are listed */
};

struct blocked_jobs {
    struct blocked_job *items;
    size_t count;
};

enum {
    LONG_WORK_SECONDS = HOUR /* its owner wants to hear of its success */
};

/* Why an end is no failure. These numbers are stored. */
enum planned_end {
    PLAN_NEXT_LEG = 1, /* it reached its time limit, and its successor carries on */
    PLAN_REQUEUE = 2,  /* it was requeued as its time ran out */
    PLAN_SESSION = 3,  /* an interactive session reached its time limit */
};

/* Text is borrowed, as in a snapshot. */
struct event {
    struct hash128 id;
    enum event_kind kind;
    int64_t observed_at; /* Unix time */
    const char *cluster;
    const char *subject;     /* the watch, destination or node of an event that has no job */
    int64_t subject_is_path; /* 1 for a watch that is named for a path */
    struct event_text text;
    const char *owner_groups;          /* the owner's that a filter names; NULL if unknown */
    const struct array_outcome *tasks; /* NULL unless it is about a whole array */
    int64_t failure_count; /* which failure of this script it is on the day that it ended */
    const char *incident;  /* see incident.h */
    struct snapshot snapshot;
    struct job job;
    int64_t sequence; /* its place in the store, if it was read from there */

    /* These are set on its way to one destination, and are not stored with it. */
    bool shows_log_line; /* the destination has detail = log */
    enum fact_access fact_access;
    bool lists_completed; /* a summary names the completed tasks too */
    bool run_is_over;     /* a warning's run has ended since it was raised */
    bool is_counted;      /* its message has no room for its id, or for a summary's long lists */
    bool is_brief;        /* a workflow's summary must leave room for the ids of its failures */
    bool is_in_incident;  /* other owners' jobs failed in the same way; detectors see this too */
    uint64_t causes_in_incident; /* the same for a summary: a bit for each cause or step */
    struct blocked_jobs blocked; /* borrowed, even by a copy */
};

/* The members that are stored as they are, other than `kind`, `snapshot` and `job`. */
extern const struct fields event_fields;

/* The id of an event about the snapshot's run, were it submitted at `submit_time`. */
struct hash128 event_id_of_job(enum event_kind kind, const char *cluster,
                               const struct snapshot *snapshot, int64_t submit_time);

/* An event about a job, as `snapshot` and `job` show it. */
struct event event_of_job(enum event_kind kind, const char *cluster,
                          const struct snapshot *snapshot, const struct job *job);

/* An event that has no job. Its id comes from `occasion`, which tells this one from the subject's
 * others. */
struct event event_of_subject(enum event_kind kind, const char *cluster, const char *subject,
                              const char *occasion);

/* A summary, such as `array_finished`, which takes its owner and the like from `task`, any of the
 * array's. Its id follows from the outcome. The caller sets observed_at, and destroys it. */
struct event *event_of_array(enum event_kind kind, const char *cluster, const struct snapshot *task,
                             const struct array_tally *tally, int64_t submit_time);

/* The summary of a workflow's run, which takes the like from one of its failures, and that one's
 * log. Its id follows from `steps`. The caller sets observed_at, and destroys it. */
struct event *event_of_workflow(enum event_kind kind, const struct event *failure,
                                const char *steps);

bool event_has_job(const struct event *event);
bool event_is_planned(const struct event *event);
/* The run time, with that of the earlier runs and legs that ended as planned. */
int64_t event_work_seconds(const struct event *event);
/* True for the end of a job, or of a whole array, whose comment holds "jobherald:notify". */
bool event_is_awaited_by_comment(const struct event *event);
/* The job as the event shows it. The result borrows from the event. */
struct seen_job event_job(const struct event *event);
/* The subject; NULL if there is none, or if it is a path and `minimal` hides those. */
const char *event_subject(const struct event *event, bool minimal);

/* A copy that owns its text. event_destroy accepts NULL. */
struct event *event_copy(const struct event *event);
void event_destroy(struct event *event);

/* Events that a list owns. A zeroed list is empty. */
struct event_list {
    struct event **items;
    size_t count;
};

void event_list_add(struct event_list *list, const struct event *event);
void event_list_free(struct event_list *list);

/* Receives an event that lives until the call returns. */
typedef void event_f(void *context, const struct event *event);
