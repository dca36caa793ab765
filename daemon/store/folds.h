/* folds.h - deliveries that another event's message tells. A fold is open while that event, the
 * next summary of an array, is still to come. */
#pragma once

#include "daemon/store/outbox.h"

struct fold {
    int64_t id; /* UNKNOWN until it is saved */
    struct label destination;
    struct label route;
    struct label owner;
    bool mention;
    int64_t told;    /* the set of kinds of which the array's first has gone out */
    int64_t held;    /* deliveries in it */
    int64_t due_ms;  /* of a summary, should the array still run; UNKNOWN with nothing held */
    int64_t soon_ms; /* the same, should no task be seen to wait or run */
};

struct folds {
    struct fold *items; /* the caller frees it */
    size_t count;
};

/* The array's open folds: one for each destination, or with `destination` only that one's. */
struct folds folds_open(struct store *store, const char *cluster, const char *array_id,
                        const char *destination);
void folds_save(struct store *store, const char *cluster, const char *array_id, struct fold *fold);
void folds_close(struct store *store, int64_t fold, int64_t event);
/* Makes one that is closed, and returns its id. */
int64_t folds_add_closed(struct store *store, int64_t event);

/* An array that has a fold which is due. False if there is none. The caller frees the cluster. */
bool folds_first_due(struct store *store, int64_t now_ms, char **cluster, struct label *array_id);

/* The delivery that tells `destination` of the job's latest event among `kinds`, even if it is not
 * sent yet. False if there is none, or it was given up or is held. */
struct telling {
    int64_t event;
    int64_t fold;  /* UNKNOWN unless it is folded itself */
    bool is_loose; /* queued, and in no message yet */
    bool mention;
    struct label owner;
};
bool folds_find_telling(struct store *store, const char *destination, const char *cluster,
                        const char *job_id, int64_t kinds, struct telling *telling);

/* When the digest is due in which a task of the array still waits for the fold's destination;
 * `now_ms` if none does. */
int64_t folds_last_task_due(struct store *store, const struct fold *fold, const char *array_id,
                            int64_t now_ms);

/* Moves a delivery that is loose into a fold. */
void folds_take_in(struct store *store, int64_t fold, int64_t event, const char *destination);

/* Removes the first held delivery that is due, and gives it with its event, which the caller
 * destroys. Its texts are in `texts`. NULL if there is none. */
struct event *folds_take_held(struct store *store, int64_t now_ms, struct delivery *delivery,
                              struct strings *texts);
/* True if a delivery is held, or waits in an open fold. */
bool folds_owe_any(struct store *store);
