/* snapshot.h - what one record of one capture says about one job, and one line about a node.
 * Text is valid UTF-8, borrowed, and NULL when unknown. Numbers are UNKNOWN when unknown. */
#pragma once

#include "common/base/struct_fields.h"
#include "common/base/units.h"
#include "common/model/event_kind.h"

enum state_class {
    STATE_WAITING,
    STATE_RUNNING,
    STATE_SUSPENDED,
    STATE_ENDED,
    STATE_HELD_FLAG, /* a flag that a held job rests in: its run's identity is settled */
    STATE_FLAG,      /* a passing flag such as COMPLETING: it hides the outcome and the run */
    STATE_UNKNOWN,   /* treated like a flag */
};

struct slurm_state {
    const char *name; /* as Slurm spells it */
    enum state_class class;
    enum event_kind end; /* for STATE_ENDED */
};

/* Never NULL: a name that is NULL or new to us gives a row of class STATE_UNKNOWN. */
const struct slurm_state *slurm_state_find(const char *name);
/* True if the glob matches the name of a state, in any case. */
bool slurm_state_any_matches(const char *glob);

/* Slurm's own error codes, masked to look like signals. */
enum {
    SIGNAL_LAUNCH_FAILED = 53,
    SIGNAL_OUT_OF_MEMORY = 125,
};

enum {
    MEMORY_OF_ALL_TASKS = 1, /* or else it is the largest task's */
    MEMORY_WITH_CACHE = 2,   /* files that were read count too, so a high figure means little */
};

/* Counters since the run began, and the use of GPUs now. Each may be UNKNOWN. Not stored. */
struct activity {
    bool is_measured; /* or else the rest means nothing */
    int64_t cpu_seconds;
    int64_t read_bytes;
    int64_t written_bytes;
    int64_t step_changes; /* how often a step began or ended */
    int64_t gpu_percent;  /* summed over its GPUs */
    int64_t gpu_memory;
    int64_t is_partial; /* 1 if the run's figures so far, of memory too, lack a step or a node */
    int64_t later_job;  /* the id of a live job that this one may have submitted, and be awaiting */
};

/* What the collector saw when it looked at the run's log. An age is in seconds before the capture.
 * Each may be UNKNOWN. Not stored. */
struct log_sample {
    bool is_seen; /* or else the rest means nothing */
    int64_t bytes;
    int64_t age;      /* of its last write */
    int64_t work_age; /* of the last output that showed work */
    int64_t
        cause_age; /* of the snapshot's log_cause. Without it, a live job's is the run before's */
    int64_t rank_gone; /* 1 if a launcher has said that one rank has gone, and others remain */
    /* How far a run had come when it timed out. */
    int64_t percent;
    int64_t seconds_left;
};

/* The part that changes from one snapshot to the next while nothing else happens. */
struct sample {
    int64_t captured_at; /* civil seconds */
    int64_t run_seconds;
    int64_t used_memory;   /* bytes */
    int64_t memory_covers; /* the flags above */
    int64_t task_memory;   /* of its largest task; not stored */
    /* How long it has waited on a limit for each user, while nothing of its owner's ran. */
    int64_t stalled_seconds;
    struct activity activity;
    struct log_sample log;
};

#define MEMBER_TYPE_TEXT const char *
#define MEMBER_TYPE_NUMBER int64_t

/* fields.def lists the members. job_id and state are never NULL, but in an event with no job. */
struct snapshot {
#define READ(type, member, ...) MEMBER_TYPE_##type member;
#define DERIVED READ
#include "common/model/fields.def"
#undef READ
#undef DERIVED
    struct sample sample;
};

/* Where people and programs see a field. */
struct field_display {
    const char *json;  /* its name in the event object, or NULL */
    bool is_flag;      /* it is true or false in JSON */
    const char *label; /* what precedes it in an alert's line of facts; NULL: it is not there */
    bool is_long;      /* it gets more room in that line than a word */
    bool hidden_by_minimal;
};

/* snapshot_displays has a row for each of snapshot_fields, in the same order. */
extern const struct fields snapshot_fields;
extern const struct field_display snapshot_displays[];

/* The id as its owner writes it: "242645", "49_1", "50_[3,7,9]" or "52+1". */
struct label snapshot_label(const struct snapshot *snapshot);

/* True for a pending range of array tasks, which Slurm keeps in one record. */
bool snapshot_is_task_range(const struct snapshot *snapshot);

/* False for a job that is pending, or that ended while it was. */
bool snapshot_has_run(const struct snapshot *snapshot);

/* Seconds from submission to the start, or to an end that came first. */
int64_t snapshot_wait_seconds(const struct snapshot *snapshot);

/* The submit time if Slurm wrote it as Unix time, or else UNKNOWN. `submit_time` is then in the
 * zone of the capture, so it moves when summer time starts or ends. */
int64_t snapshot_unix_submit_time(const struct snapshot *snapshot);

/* Seconds from when only the scheduler kept the job waiting, to its start. */
int64_t snapshot_queue_seconds(const struct snapshot *snapshot);

/* True for a job that waits until somebody releases it. */
bool snapshot_is_held(const struct snapshot *snapshot);

/* A hash of the owner's login, short because every job stores it; UNKNOWN if none is named. */
int64_t snapshot_owner_hash(const struct snapshot *snapshot);

/* The script's path: `command` without its arguments, which may be secret. Absent if unknown. */
struct span snapshot_script(const struct snapshot *snapshot);

/* The job's name; for one that has none, the file name of its script or else of its log. Empty if
 * there is none of these. */
struct span snapshot_title(const struct snapshot *snapshot);

/* Where Slurm puts a batch job's log by default, if the snapshot names none, as in a record from
 * accounting; or else NULL. The caller frees it. */
char *snapshot_default_log(const struct snapshot *job);

/* How the job asked for its memory. */
struct memory_request {
    const char *option;   /* of sbatch */
    const char *each;     /* " for each CPU", or "" */
    int64_t bytes;        /* for each of those; UNKNOWN if the snapshot does not show it */
    int64_t on_each_node; /* how many of those one node has; at least 1 */
    bool is_whole_node;
};
struct memory_request snapshot_memory_request(const struct snapshot *snapshot);

/* What a capture says about a node. Text is borrowed. */
struct node_change {
    struct span node;
    enum event_kind kind;
    int64_t at; /* Unix time; 0 for a state from before the collector looked, which is no news */
    struct span reason; /* may be empty */
};
