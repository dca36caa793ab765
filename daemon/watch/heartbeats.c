/* A collector is found late only just after its file was read, so a reader that was busy or stuck
 * blames nobody. */
#include "daemon/watch/heartbeats.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/watch/walk.h"

#define LOCAL_ALLOWANCE_MS (3 * SECOND_MS)
#define SHARED_ALLOWANCE_MS MINUTE_MS /* an NFS client may show a replaced file for that long */
/* A good round can take this long, if accounting, the logs and sinfo each use all their time. */
#define SLOW_ROUND_MS (30 * SECOND_MS)

enum {
    MISSED_ROUNDS = 4
};

struct followed {
    enum collector_health health; /* NOT_SOUGHT until it has been read */
    struct heartbeat last;
    bool sees_no_jobs;
    int64_t waiting_since; /* its last good round was seen, or it was first read */
    char path[];
};

void heartbeats_add(struct heartbeats *heartbeats, const char *path)
{
    size_t size = strlen(path) + 1;

    if (map_find(&heartbeats->by_path, span_of(path)))
        return;

    struct followed *file = map_get(&heartbeats->by_path, span_of(path), sizeof(*file) + size);

    memcpy(file->path, path, size);
    heartbeats->check_due = true;
}

void heartbeats_seek(struct heartbeats *heartbeats, int directory_fd, const char *path)
{
    struct stat facts;

    if (fstatat(directory_fd, HEARTBEAT_NAME, &facts, AT_SYMLINK_NOFOLLOW) < 0)
        return;

    char *found = xasprintf("%s%s" HEARTBEAT_NAME, path, path[0] ? "/" : "");

    heartbeats_add(heartbeats, found);
    free(found);
}

/* Returns 0 or an errno value: ENOENT for what is no heartbeat. */
static int read_heartbeat(const char *root, const char *path, struct heartbeat *heartbeat)
{
    char *full_path = xasprintf("%s/%s", root, path);
    struct buffer text = {0};
    struct stat facts;
    int error = 0;

    if (files_read(full_path, O_NOFOLLOW, MAX_HEARTBEAT_BYTES, &text, &facts) < 0)
        error = errno;
    else if (!heartbeat_parse(buffer_span(&text), heartbeat))
        error = ENOENT;
    buffer_free(&text);
    free(full_path);
    return error;
}

/* How long the next good round may be awaited. */
static int64_t patience_ms(const struct heartbeat *heartbeat, bool local)
{
    int64_t rounds_ms = MISSED_ROUNDS * heartbeat->period_ms;

    if (!heartbeat->stopped && !heartbeat->failure[0])
        rounds_ms = MAX(rounds_ms, heartbeat->period_ms + SLOW_ROUND_MS);
    return rounds_ms + (local ? LOCAL_ALLOWANCE_MS : SHARED_ALLOWANCE_MS);
}

static void judge(struct followed *file, const struct heartbeat *heartbeat, bool local, int64_t now)
{
    if (heartbeat->once) {
        file->health = COLLECTOR_NONE;
    } else if (file->health <= COLLECTOR_NONE) {
        file->health = COLLECTOR_UNPROVEN;
        file->waiting_since = now;
    } else if (heartbeat->good_round_ms > 0 &&
               heartbeat->good_round_ms != file->last.good_round_ms) {
        file->health = COLLECTOR_ALIVE;
        file->waiting_since = now;
    } else if (now - file->waiting_since >= patience_ms(heartbeat, local)) {
        file->health = COLLECTOR_LATE;
    }
    file->last = *heartbeat;
    /* A collector that has just started again has yet to find out. */
    if (heartbeat->good_round_ms > 0)
        file->sees_no_jobs = heartbeat->sees_no_jobs;
}

static void add_logs_report(struct logs_report *all, const struct logs_report *one)
{
    if (!one->is_known)
        return;
    if (!all->is_known || one->level < all->level)
        all->level = one->level;
    all->is_known = true;
    all->lacks_rights |= one->lacks_rights;
    all->homes_hidden |= one->homes_hidden;
}

static void keep_common_time(struct covered_ends *all, const struct covered_ends *one)
{
    struct stretches common = {0};

    for (size_t i = 0; i < all->count; i++)
        for (size_t j = 0; j < one->count; j++)
            stretches_add(&common, stretch_overlap(all->items[i], one->items[j]));
    *all = covered_ends_of_set(&common);
    stretches_free(&common);
}

static void add_to_status(struct collector_status *status, const struct followed *file, int64_t now)
{
    if (file->health > COLLECTOR_NONE && status->health == COLLECTOR_NONE)
        status->covered = file->last.covered;
    else if (file->health > COLLECTOR_NONE)
        keep_common_time(&status->covered, &file->last.covered);
    status->sees_no_jobs |= file->sees_no_jobs;
    add_logs_report(&status->logs, &file->last.logs);
    if (file->last.accounting_failure[0])
        heartbeat_set_line(status->accounting_failure, file->last.accounting_failure);
    if (file->health == COLLECTOR_ALIVE)
        status->good_at = MAX(status->good_at, file->waiting_since);
    if (file->health == COLLECTOR_LATE && status->health != COLLECTOR_LATE) {
        char *shown = text_harmless(file->path, sizeof(status->path) - 1);

        status->heartbeat = file->last;
        status->waited_ms = now - file->waiting_since;
        snprintf(status->path, sizeof(status->path), "%s", shown);
        free(shown);
    }
    status->health = MAX(status->health, file->health);
}

void heartbeats_check(struct heartbeats *heartbeats, const char *root, bool local)
{
    heartbeats->check_due = false;
    heartbeats->status =
        (struct collector_status){COLLECTOR_NONE, .good_at = heartbeats->status.good_at};
    MAP_EACH (struct followed, file, &heartbeats->by_path) {
        struct heartbeat heartbeat = {0};
        int64_t now = clock_monotonic_ms();
        int error = read_heartbeat(root, file->path, &heartbeat);

        if (walk_is_gone(error)) {
            map_remove(&heartbeats->by_path, file);
            continue;
        }
        /* Any other error says nothing of the collector. */
        if (!error)
            judge(file, &heartbeat, local, now);
        add_to_status(&heartbeats->status, file, now);
    }
}

void heartbeats_free(struct heartbeats *heartbeats)
{
    map_free(&heartbeats->by_path);
}
