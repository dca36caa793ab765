/* tracker.h - turns snapshots into the events that are news, for the daemon and `replay` alike.
 * Pure, but for one log line. What it must remember beyond one job goes through two stores, which
 * the daemon keeps in its database and `replay` in memory. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event.h"
#include "daemon/jobs/incident_store.h"
#include "daemon/jobs/state_machine.h"

enum {
    DETECTOR_NUMBERS = 64,
    MAX_WAITERS = 100,
};

/* A few numbers that a detector keeps under a key for a while. */
struct detector_state {
    int64_t numbers[DETECTOR_NUMBERS];
    size_t count;
};

/* What the start of a run showed, and a later snapshot forgets or misstates. It owns its text. */
struct run_start {
    int64_t start_time;
    int64_t eligible_time;
    char *started_at;
    char *nodes;
    char *std_out;
    char *std_err;
};

/* Accepts a zeroed one. */
void run_start_free(struct run_start *start);

struct tracker_store {
    /* Notes an event's id for ever. Returns false if it was noted before. */
    bool (*claim)(void *context, const struct hash128 *id);
    bool (*is_claimed)(void *context, const struct hash128 *id);
    /* An unknown key gives a state with no numbers. */
    void (*load)(void *context, const struct hash128 *key, struct detector_state *state);
    void (*save)(void *context, const struct hash128 *key, const struct detector_state *state);
    /* Returns false, and leaves `start` alone, if that run has no `started` event. */
    bool (*find_start)(void *context, const char *cluster, const char *job_id, int64_t restarts,
                       struct run_start *start);
    /* The owner in the stored event that has this one's id, which the caller frees; or NULL. It may
     * be NULL itself, in a store that no earlier release has written to. */
    char *(*find_owner)(void *context, const struct event *event);
    /* Files the job under each of the keys, which may be none, and keeps it up to date under those
     * that it had. */
    void (*note_waiter)(void *context, const struct strings *keys, const struct seen_job *job);
    /* The first MAX_WAITERS jobs under the key from that id on, as last seen. The caller frees
     * them. */
    struct seen_jobs (*find_waiters)(void *context, const char *cluster, const char *key,
                                     int64_t lowest_id);
    /* Shown each new event of a job. NULL for a store that is given the events anyway. */
    event_f *note_event;
    void *context;
    struct incident_store incidents;
};

/* What is known of an array as a whole. */
struct array_facts {
    int64_t submit_time; /* the earliest of its tasks', or UNKNOWN */
    int64_t changed_at;  /* Unix time at which a task was last seen to change */
    char *range;         /* the widest range of waiting tasks that was seen, or NULL */
    int64_t range_size;
    bool was_live;       /* a task was seen before its end */
    int64_t first_start; /* of any task; these two are 0 until one is seen */
    int64_t last_end;
    bool is_awaited; /* some task's comment has held "jobherald:notify" */
};

struct array_store {
    /* Leaves `facts` alone if the array is unknown. The caller frees the range. */
    void (*load)(void *context, const char *cluster, const char *id, struct array_facts *facts);
    /* Keeps the facts, and `record` as the last word on `task`. A record that lists no tasks keeps
     * those that it listed before. */
    void (*save)(void *context, const char *cluster, const struct array_facts *facts,
                 const struct snapshot *task, const struct array_record *record);
    void (*forget)(void *context, const char *cluster, const char *id);
    /* Adds the range, and then the records in the order of their ids as text. The caller frees the
     * result. */
    struct array_tally (*tally)(void *context, const char *cluster, const char *id);
    /* The task that has the array's id, or else any; or NULL. The caller destroys it. */
    struct seen_job *(*find_task)(void *context, const char *cluster, const char *id);
    void *context;
};

struct tracker {
    struct tracker_store store;
    const struct thresholds *thresholds;
    const char *cluster;
    int64_t now; /* Unix time, for observed_at */
    event_f *raise;
    /* Is offered each job's event first, unless it is NULL. It returns true if it has kept a copy
     * for tracker_release, because a successor's record may yet be read. Events of one owner must
     * keep their order. */
    bool (*hold)(void *context, const struct event *event);
    void *raise_context;       /* for both */
    struct array_store arrays; /* left zeroed, no array is followed */

    /* A job state that is new to us is logged once, with the file. The list may be NULL. */
    struct strings *unknown_states;
    const char *file;
    int64_t written_at; /* Unix time at which that file was last written */

    bool is_history; /* what it reads is from before a first scan, and will not be posted */

    bool last_was_current; /* private */
};

/* Applies `snapshot` to `job`, and raises each event whose id the store has not seen. `repeated`
 * means that it differs only in its sample from the snapshot of the call before. */
struct observation tracker_observe(struct tracker *tracker, struct job *job,
                                   const struct snapshot *snapshot, bool repeated);
void tracker_observe_node(const struct tracker *tracker, const struct node_change *change);

/* Judges whether the event is a planned end, and raises it. */
void tracker_release(const struct tracker *tracker, const struct event *held);

/* Raises `vanished` for a running job, once a run. `last` is its last snapshot. */
void tracker_vanish(const struct tracker *tracker, struct job *job, const struct snapshot *last);

/* Raises the end that `last` implies. Call it once no other state is to be awaited, if the last
 * observation that was `changed` was `ending` too. */
void tracker_imply_end(struct tracker *tracker, struct job *job, const struct snapshot *last);

/* Raises an event about a node or an array, at the tracker's time. Returns false, and raises
 * nothing, if its id was seen before. */
bool tracker_raise_once(const struct tracker *tracker, struct event *event);
