#include "cli/follow/outcome.h"

#include "daemon/inspect/explain.h"
#include "daemon/store/destinations.h"
#include "daemon/store/folds.h"
#include "daemon/store/open.h"
#include "daemon/store/outbox.h"
#include "daemon/store/watches.h"

static void watch_cb(void *is_caught_up, const struct watch_status *watch)
{
    *(bool *)is_caught_up = watch->caught_up == 1;
}

static void read_queues(struct store *store, struct outcome *outcome)
{
    struct strings names = destinations_names(store);

    outcome->is_sending = folds_owe_any(store);
    for (size_t i = 0; i < names.count; i++) {
        struct destination_state state = destinations_load(store, names.items[i]);

        if (state.configured && outbox_length(store, names.items[i]) > 0)
            *(state.blocked ? &outcome->is_holding : &outcome->is_sending) = true;
    }
    strings_free(&names);
}

/* Returns false for a job that is not known. */
static bool note_job(struct store *store, const char *label, const char *login,
                     struct outcome *outcome)
{
    struct job_progress job = explain_progress(store, label, login);

    if (job.is_known && !job.end)
        strings_add(&outcome->unended, label);
    outcome->all_completed &= job.has_completed || !job.is_known;
    free(job.end);
    return job.is_known;
}

static void note_named(struct store *store, const char *label, const char *login,
                       struct outcome *outcome)
{
    if (!note_job(store, label, login, outcome)) {
        strings_add(&outcome->unknown, label);
        outcome->all_completed = false;
    }
    /* A heterogeneous job's id stands for all its components. */
    for (int part = 1; !strpbrk(label, "_+") &&
                       note_job(store, label_printf("%s+%d", label, part).text, login, outcome);)
        part++;
}

struct outcome outcome_read(const char *state_dir, const struct strings *named, const char *login)
{
    struct outcome outcome = {.all_completed = true};
    struct error err;
    struct store *store = store_open_readonly(state_dir, &err);

    if (!store)
        return outcome;
    for (size_t i = 0; i < named->count; i++)
        note_named(store, named->items[i], login, &outcome);
    read_queues(store, &outcome);
    watches_each(store, watch_cb, &outcome.is_current);
    outcome.is_current &= store_check(store, &err) == 0;
    store_close(store);
    return outcome;
}

void outcome_free(struct outcome *outcome)
{
    strings_free(&outcome->unknown);
    strings_free(&outcome->unended);
}
