/* The first error stands until the log shows work again, and outweighs a divergence. */
#include "collector/logs/log_status.h"

#include "common/base/units.h"

enum {
    /* A dying program flushes its output, and other ranks finish their step. */
    SAME_MOMENT_SECONDS = 2,
    LAST_STEPS_SECONDS = MINUTE, /* in which the ranks that outlive an error may still work */
};

/* One call of log_status_update. */
struct update {
    const struct signatures *signatures;
    struct log_status *status;
    struct log_cause *cause;
    int64_t since; /* the look before, or else the run's start */
    int64_t now;
    bool has_new_error;
    bool is_outlived[LOG_FILES]; /* it may end in an error, and the other file has later work */
};

/* A file server's clock may be off, but the write came between the two looks. */
static int64_t time_of(const struct update *update, const struct log_change *change)
{
    return MIN(MAX(change->modified, update->since), update->now);
}

static bool has_error(const struct update *update)
{
    return log_cause_is_error(update->signatures, update->cause);
}

static bool is_divergence(const struct diagnosis *found)
{
    return found->signature && found->signature->kind == SIGNATURE_DIVERGENCE;
}

static bool is_error(const struct diagnosis *found)
{
    return found->signature && !is_divergence(found);
}

static void drop_cause(struct update *update)
{
    struct log_status *status = update->status;

    *update->cause = (struct log_cause){.signature = UNKNOWN};
    status->cause_at = status->cause_file = status->cause_modified = UNKNOWN;
}

static void set_cause(struct update *update, size_t file, const struct log_change *change,
                      int64_t moment)
{
    *update->cause = log_cause_of(update->signatures, &change->news.cause);
    update->status->cause_at = moment;
    update->status->cause_file = (int64_t)file;
    update->status->cause_modified = MAX(change->modified, 0);
}

static void drop_cause_of(struct update *update, size_t file)
{
    if (update->status->cause_file == (int64_t)file)
        drop_cause(update);
}

/* What the file holds so far must not come back, as context or from its memory. */
static void pass_over(struct log_place *place)
{
    if (place->floor != UNKNOWN)
        place->floor = place->mark.size;
    place->rank_gone = 0;
    place->memory.lines = (struct live_state){0};
}

static bool is_written_after_error(const struct update *update, const struct log_change *change)
{
    return change->modified > update->status->cause_modified + SAME_MOMENT_SECONDS;
}

static bool is_work_after_error(const struct update *update, size_t file,
                                const struct log_change *change)
{
    const struct log_status *status = update->status;

    if (status->cause_file == (int64_t)file ||
        update->since > status->cause_at + SAME_MOMENT_SECONDS)
        return true;
    /* If this file ends in an error too, its time is that error's, and the work is older. */
    return !is_error(&change->news.cause) && is_written_after_error(update, change);
}

static bool is_error_of_a_rank(const struct update *update)
{
    const struct log_place *place = &update->status->places[update->status->cause_file];

    return place->rank_gone == 1 || place->memory.lines.gone.has_ranks;
}

/* When one look finds an error in one file and work in the other, only the files' last writes are
 * dated. Those may be a heartbeat after older work, or the other ranks' last steps. */
static bool is_order_in_doubt(const struct update *update, const struct log_change *change)
{
    return update->has_new_error &&
           (change->news.ends_in_chatter ||
            (is_error_of_a_rank(update) &&
             change->modified <= update->status->cause_modified + LAST_STEPS_SECONDS));
}

static void note_work(struct update *update, size_t file, const struct log_change *change)
{
    struct log_status *status = update->status;

    status->worked_at = MAX(status->worked_at, time_of(update, change));
    if (!has_error(update) || !is_work_after_error(update, file, change))
        return;
    if (is_order_in_doubt(update, change)) {
        status->cause_at = time_of(update, change);
    } else {
        drop_cause(update);
        update->is_outlived[1 - file] = true;
    }
}

/* Of two errors that the files show at one moment, the stronger kind wins, as at an end. */
static void note_error(struct update *update, size_t file, const struct log_change *change)
{
    if (has_error(update)) {
        const struct signature *first = &update->signatures->items[update->cause->signature];

        if (!update->has_new_error || is_written_after_error(update, change) ||
            change->news.cause.signature->kind <= first->kind)
            return;
    }
    set_cause(update, file, change, time_of(update, change));
    update->has_new_error = true;
}

static void note_news(struct update *update, size_t file, const struct log_change *change)
{
    const struct log_news *news = &change->news;
    struct log_place *place = &update->status->places[file];

    if (news->shows_work)
        note_work(update, file, change);
    if (is_error(&news->cause)) {
        note_error(update, file, change);
    } else if (is_divergence(&news->cause)) {
        if (place->diverged_at == UNKNOWN)
            place->diverged_at = time_of(update, change);
        if (update->cause->signature == UNKNOWN)
            set_cause(update, file, change, place->diverged_at);
    } else {
        place->diverged_at = UNKNOWN;
        if (!has_error(update))
            drop_cause_of(update, file);
    }
    place->rank_gone = news->rank_has_gone;
}

static void note_change(struct update *update, size_t file, const struct log_change *change)
{
    struct log_status *status = update->status;
    struct log_place *place = &status->places[file];

    if (change->is_written)
        status->written_at = MAX(status->written_at, time_of(update, change));
    if (change->starts_afresh || change->is_anothers)
        drop_cause_of(update, file);
    if (change->is_anothers) {
        pass_over(place);
        place->diverged_at = UNKNOWN;
        place->memory = (struct log_memory){0};
    } else if (change->has_news) {
        note_news(update, file, change);
    }
}

static void expect_last_steps_in_other_file(struct log_status *status)
{
    struct live_state *other = &status->places[1 - status->cause_file].memory.lines;

    if (!other->has_error)
        live_state_start_error(other);
}

void log_status_update(struct log_findings *findings, const struct signatures *signatures,
                       const struct log_change changes[LOG_FILES], int64_t started_at, int64_t now)
{
    struct log_status *status = &findings->status;
    struct update update = {signatures, status, &findings->cause,
                            MAX(MAX(status->looked_at, started_at), 0), .now = now};
    size_t older = changes[1].modified < changes[0].modified;

    note_change(&update, older, &changes[older]);
    note_change(&update, 1 - older, &changes[1 - older]);
    for (size_t file = 0; file < LOG_FILES; file++)
        if (update.is_outlived[file] && !has_error(&update))
            pass_over(&status->places[file]);
    if (has_error(&update) && is_error_of_a_rank(&update))
        expect_last_steps_in_other_file(status);
    status->looked_at = now;
}
