/* story.h - all that one seed draws: a site's settings, what its jobs and nodes do, what people ask
 * for, and when services fail. The rig acts it out, and the judge works from it alone.
 * Times are Unix time in seconds. */
#pragma once

#include "common/base/map.h"
#include "common/base/string_list.h"
#include "common/base/units.h"

#define NEVER INT64_MAX
#define BIT(number) (1U << (number))

enum {
    NOBODY = -1,
    OWNER_COUNT = 14,
    PARTITION_COUNT = 2,
    STEP_COUNT = 3,
    MAX_ROUTES = 5,
    MAX_MUTES = 3,
    MAX_EDITIONS = 3,
    STORY_SECONDS = 3 * HOUR, /* within which things begin */
};

enum kind {
    KIND_STARTED,
    KIND_COMPLETED,
    KIND_FAILED,
    KIND_TIMEOUT,
    KIND_OUT_OF_MEMORY,
    KIND_NODE_FAIL,
    KIND_CANCELLED,
    KIND_REQUEUED,
    KIND_STUCK,
    KIND_TIME_HIGH,
    KIND_WITH_ERRORS,
    KIND_ARRAY_FINISHED,
    KIND_NODE_DOWN,
    KIND_NODE_DRAINED,
    KIND_NODE_BACK,
    KIND_COUNT,
    KIND_WAITING = KIND_COUNT, /* a job is seen to wait, which is no event */
};

/* Sets of kinds. */
enum {
    CRASHES = BIT(KIND_FAILED) | BIT(KIND_TIMEOUT) | BIT(KIND_OUT_OF_MEMORY) | BIT(KIND_NODE_FAIL),
    FAILURES = CRASHES | BIT(KIND_CANCELLED),
    ENDS = FAILURES | BIT(KIND_COMPLETED),
    OUTCOMES = ENDS | BIT(KIND_WITH_ERRORS),
    PROGRESS = BIT(KIND_STARTED) | BIT(KIND_COMPLETED) | BIT(KIND_ARRAY_FINISHED),
    WARNINGS = BIT(KIND_REQUEUED) | BIT(KIND_STUCK) | BIT(KIND_TIME_HIGH) | BIT(KIND_WITH_ERRORS),
    NODE_CHANGES = BIT(KIND_NODE_DOWN) | BIT(KIND_NODE_DRAINED) | BIT(KIND_NODE_BACK),
    ALL_KINDS = BIT(KIND_COUNT) - 1,
    NAMES_THE_TIMEOUT = BIT(KIND_COUNT + 1), /* in a list, beside or in place of its group */
};

/* The destinations. */
enum place_id {
    TEAM, /* a channel with room for long messages */
    CHAT, /* a channel with little room */
    MAIL, /* these two write to each owner */
    POST,
    HOOK, /* a webhook */
    PLACE_COUNT,
};

extern const char *const kind_names[KIND_COUNT + 1];
extern const char *const place_names[PLACE_COUNT];
extern const char *const owner_names[OWNER_COUNT];
extern const char *const partition_names[PARTITION_COUNT];
extern const char *const step_names[STEP_COUNT];

enum drawn_launcher {
    LAUNCHER_SNAKEMAKE,
    LAUNCHER_WITHOUT_SAMPLES, /* a Snakemake whose jobs show only their rule */
    LAUNCHER_NEXTFLOW,
    LAUNCHER_COUNT,
};

/* One run of a workflow. */
struct run {
    const char *folder;
    int owner;
    enum drawn_launcher launcher;
    struct subject *jobs; /* the first of a list */
    struct run *next;
};

/* A job, a whole array or a node. */
struct subject {
    const char *label; /* as a reader knows it: "101", "100_3", "100_[4-9]" or "gpu07" */
    const char *id;    /* NULL for a node */
    const char *name;
    int owner;
    int partition;
    const char *node;
    int exit_code; /* if it fails */
    bool is_awaited;
    bool asks_by_comment; /* and not with `me notify` */
    bool is_short;        /* it ran for less than an hour */
    bool has_script;      /* the same as its owner's other jobs that have one */
    bool is_session;
    bool is_planned;       /* its timeout */
    bool is_carried_on;    /* by a successor */
    struct subject *after; /* it waits for that job's end, whatever it is */
    bool is_requeued_by_node;
    bool has_accounting; /* so Slurm says why it was requeued, and which node failed */

    struct subject *array; /* of a task */
    int first_task;
    int task_count;         /* of an array; of a task 1, or more if they were cancelled as one */
    struct subject **tasks; /* of an array, by number */
    int seen_count; /* of an array: its further tasks are cancelled as they wait, and leave no
                       record */

    struct subject *parent; /* which must succeed before it starts */
    bool is_doomed;         /* its parent was lost while it still waited */

    struct run *run; /* of a workflow's job, as are the rest of these */
    struct subject *next_of_run;
    struct subject *retry; /* the next attempt at its work, or NULL */
    int step;
    int sample;
    int64_t submitted_at;
    bool is_seen_live; /* from then on */

    struct fact *facts[KIND_COUNT]; /* each kind happens to it once at most */
};

/* One snapshot or line that the daemon reads, and the event that this must raise. */
struct fact {
    size_t index; /* in the story */
    struct subject *subject;
    enum kind kind;
    int64_t happened_at;
    int64_t at;        /* when it is read */
    int first_waiting; /* of an array's KIND_WAITING */
};

/* One filter key. A `value` of UNKNOWN leaves the key out. */
struct key {
    int value;
    bool is_negated;
};

struct selection {
    unsigned kinds;
    struct key owner;
    struct key partition;
    struct key exit_code;
};

struct drawn_route {
    struct selection selection;
    unsigned to; /* a set of places */
    int burst;
    int window_seconds;
    bool each_task;
    bool mentions;
    bool is_for_sessions; /* only default routes have these two */
    bool is_for_good_news;
    int64_t quiet_from;
    int64_t quiet_seconds; /* each day; 0 for no quiet hours */
};

struct drawn_mute {
    struct selection selection;
    unsigned to; /* 0 for all */
    int64_t starts;
    int64_t until;
};

/* The routes and mutes of the settings, from one reload to the next. */
struct edition {
    int64_t from;
    struct drawn_route routes[MAX_ROUTES];
    int route_count;
    struct drawn_mute mutes[MAX_MUTES];
    int mute_count;
};

/* What an owner asks for with `jobherald me`. Each time may be NEVER. */
struct wishes {
    int64_t off_from;
    int64_t off_until;
    int64_t via_from;
    enum place_id via;
    int64_t kinds_from;
    unsigned kinds;
};

enum trouble_type {
    TROUBLE_OUTAGE,
    TROUBLE_REJECTION, /* of every message, as if it were malformed */
    TROUBLE_SLOWNESS,  /* a post of several events times out */
    TROUBLE_BAD_ADDRESS,
    TROUBLE_FULL_MAILBOX,
};

struct trouble {
    enum trouble_type type;
    int64_t from; /* NEVER for none */
    int64_t until;
    unsigned owners; /* whose addresses it is about */
};

struct service {
    const char *type;
    int fallback; /* a place, or NOBODY */
    int latency_ms;
    struct trouble trouble;
};

enum action_type {
    ACTION_COMMAND,
    ACTION_RELOAD,
    ACTION_RESTART,
};

/* What a person does. It comes before the facts of the same second. */
struct action {
    int64_t at;
    enum action_type type;
    const char *login;
    const char *request; /* a line for the control socket */
};

struct story {
    uint64_t random;
    int64_t start;
    bool has_storm; /* one that is too large for the chat to name */

    struct service services[PLACE_COUNT];
    bool offers_choice;
    bool has_defaults; /* its settings have no route, and `routes` are what the manual promises then
                        */
    struct edition editions[MAX_EDITIONS];
    int edition_count;
    struct drawn_mute command_mutes[MAX_MUTES];
    int command_mute_count;
    struct wishes wishes[OWNER_COUNT];

    struct fact **facts; /* these two lists are in the order of time */
    size_t fact_count;
    struct action *actions;
    size_t action_count;
    struct run *runs;
    struct map subjects; /* by label */
    struct strings memory;
};

struct story *story_draw(int seed);
void story_destroy(struct story *story);

/* NULL if there is none. Each task of a range finds the range. */
struct subject *story_find(const struct story *story, const char *label);
const struct edition *story_edition(const struct story *story, int64_t at);
/* The text of the settings file. The caller frees it. */
char *story_settings(const struct story *story, const struct edition *edition);

static inline bool is_unseen(const struct subject *task)
{
    return task->array && task->first_task >= task->array->seen_count;
}

static inline bool is_personal(int place)
{
    return place == MAIL || place == POST;
}

/* For the files that draw. What these return lives as long as the story. */

int draw_between(struct story *story, int lowest, int highest);
bool draw_chance(struct story *story, int percent);
#define DRAW_ONE_OF(story, table) ((table)[draw_between(story, 0, (int)ARRAY_SIZE(table) - 1)])
int64_t draw_moment(struct story *story);
/* Mostly one of the first few, so that their events meet. */
int draw_owner(struct story *story);

void *story_allocate(struct story *story, size_t size);
#define story_printf(story, ...) strings_take(&(story)->memory, xasprintf(__VA_ARGS__))
void story_add_action(struct story *story, struct action action);
/* `operand` may be NULL. `flags` is the inside of a JSON object. */
void story_add_command(struct story *story, int64_t at, int owner, const char *command,
                       const char *operand, const char *flags);

void draw_site(struct story *story);
void draw_work(struct story *story);
