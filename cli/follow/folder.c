#include "cli/follow/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "collector/program.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/settings/paths.h"
#include "daemon/store/store.h"

/* The host note of the folder's runner, which is the `follow` that has taken it. */
#define RUNNER_NAME "pid"
#define STOP_LIMIT_MS (30 * SECOND_MS)

enum {
    MAX_NAME_BYTES = 100,
    FINISHED_LIFE = 7 * DAY,
    ABANDONED_LIFE = 30 * DAY,
};

/* True if a process has the folder, here or on another host. */
static bool runner_exists(const char *folder)
{
    return state_is_locked(folder) || host_claim_check(folder, &(struct error){""}) < 0;
}

static struct host_note runner_of(const char *folder)
{
    char *path = xasprintf("%s/" RUNNER_NAME, folder);
    struct host_note runner;

    host_note_read(path, &runner);
    free(path);
    return runner;
}

static int become_runner(const char *folder, struct error *err)
{
    char *path = xasprintf("%s/" RUNNER_NAME, folder);
    int result = host_note_write(path, 0600);

    if (result < 0)
        error_set(err, "%s: cannot write it: %s", path, strerror(errno));
    free(path);
    return result;
}

static bool is_for_named_jobs(const char *folder)
{
    return span_starts(span_of(basename(folder)), "follow-");
}

/* Fails, with an error that says where the folder's runner is. */
static int runner_report(const char *folder, struct error *err)
{
    struct host_note runner = runner_of(folder);

    if (host_note_names_this_host(&runner))
        return error_set(err, "follow already runs here on %s, as process %lld. To stop it, %s",
                         runner.host, (long long)runner.pid,
                         is_for_named_jobs(folder) ? "give the same jobs and --stop"
                                                   : "run jobherald follow --stop");
    return error_set(err,
                     "follow runs on the host %s, as process %lld; see to it there. If that host "
                     "has crashed, remove %s/" HOST_NAME,
                     runner.host, (long long)runner.pid, folder);
}

int runner_stop(const char *folder, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + STOP_LIMIT_MS;
    struct host_note runner = runner_of(folder);

    if (!runner_exists(folder))
        return 0;
    if (!host_note_names_this_host(&runner))
        return runner_report(folder, err);
    if (runner.pid <= 1 || kill((pid_t)runner.pid, SIGTERM) < 0)
        return error_set(err, "cannot stop process %lld: %s", (long long)runner.pid,
                         strerror(errno));
    while (state_is_locked(folder)) {
        if (clock_monotonic_ms() >= deadline_ms)
            return error_set(err, "process %lld has not stopped", (long long)runner.pid);
        poll(NULL, 0, 20);
    }
    return 1;
}

static int compare_labels(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

const char *followed_cluster(void)
{
    const char *name = getenv("SLURM_CLUSTERS");

    return name && *name ? name : NULL;
}

int followed_cluster_check(struct error *err)
{
    const char *name = followed_cluster();

    if (!name || (fnmatch("+([A-Za-z0-9_.-])", name, FNM_EXTMATCH) == 0 &&
                  strlen(name) <= MAX_CLUSTER_NAME_BYTES && !span_in_list(span_of(name), "all,-1")))
        return 0;
    return error_set(err,
                     "SLURM_CLUSTERS is \"%.64s\", but job ids repeat between clusters, so follow "
                     "needs the name of one; run it once for each",
                     name);
}

static bool is_for_followed_cluster(const char *folder)
{
    const char *at = strchr(basename(folder), '@');

    if (!at)
        return !followed_cluster();
    return text_equal(at + 1, followed_cluster());
}

char *folder_of(const struct strings *named)
{
    char *own = path_of_own_state();
    struct strings sorted = strings_copy(named);

    if (sorted.count > 0)
        qsort(sorted.items, sorted.count, sizeof(char *), compare_labels);

    char *jobs = strings_join(&sorted, ",");

    if (strlen(jobs) > MAX_NAME_BYTES)
        text_replace(&jobs, xasprintf("%.*s,%llx", MAX_NAME_BYTES, jobs,
                                      (unsigned long long)hash_text(jobs)));

    char *folder = own ? xasprintf("%s/follow%s%s", own, *jobs ? "-" : "", jobs) : NULL;

    if (folder && followed_cluster())
        text_replace(&folder, xasprintf("%s@%s", folder, followed_cluster()));
    strings_free(&sorted);
    free(jobs);
    free(own);
    return folder;
}

/* When the file was last changed; UNKNOWN if there is none. */
static int64_t changed_at(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name);
    struct stat status;
    int64_t time = stat(path, &status) == 0 ? status.st_mtime : UNKNOWN;

    free(path);
    return time;
}

static int compare_folders(const void *left, const void *right)
{
    const char *first = *(char *const *)left;
    const char *second = *(char *const *)right;
    int64_t lead = changed_at(second, RUNNER_NAME) - changed_at(first, RUNNER_NAME);

    if (is_for_named_jobs(first) != is_for_named_jobs(second))
        return is_for_named_jobs(first) ? 1 : -1;
    return (lead > 0) - (lead < 0);
}

struct strings folder_list(void)
{
    char *own = path_of_own_state();
    DIR *directory = own ? opendir(own) : NULL;
    struct strings folders = {0};

    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (fnmatch("follow?(-[0-9]*|@*)", entry->d_name, FNM_EXTMATCH) == 0)
            strings_take(&folders, xasprintf("%s/%s", own, entry->d_name));
    if (folders.count > 0)
        qsort(folders.items, folders.count, sizeof(char *), compare_folders);
    if (directory)
        closedir(directory);
    free(own);
    return folders;
}

/* True if the folder is for named jobs, and one of them is the label's job or array. */
static bool is_named_for(const char *folder, const char *label)
{
    const char *jobs = is_for_named_jobs(folder) ? strchr(basename(folder), '-') : NULL;
    struct span wanted = span_of(label);
    int64_t id = span_take_number(&wanted);

    for (struct span rest = span_of(jobs ? jobs + 1 : NULL); rest.start;) {
        struct span named = span_split(&rest, ',');

        if (span_take_number(&named) == id)
            return true;
    }
    return false;
}

/* How well the folder suits a query: 0 if it has no state, and more is better. */
static int rank_for(const char *folder, const char *label)
{
    if (changed_at(folder, "state/" DATABASE_NAME) == UNKNOWN)
        return 0;

    int rank = state_is_locked(folder) ? 2 : 1;

    if (label && is_named_for(folder, label))
        rank = 3;
    /* Another cluster's job of the same id is another job. */
    return is_for_followed_cluster(folder) ? rank + 3 : rank;
}

char *folder_find_state(const char *label)
{
    struct strings folders = folder_list();
    const char *best = NULL;
    int best_rank = 0;

    for (size_t i = 0; i < folders.count; i++) {
        int rank = rank_for(folders.items[i], label);

        if (rank > best_rank) {
            best = folders.items[i];
            best_rank = rank;
        }
    }

    char *state = best ? xasprintf("%s/state", best) : NULL;

    strings_free(&folders);
    return state;
}

static int remove_cb(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

static void remove_from(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name);

    nftw(path, remove_cb, 8, FTW_DEPTH | FTW_PHYS);
    free(path);
}

static bool is_older(const char *folder, const char *name, int64_t seconds)
{
    int64_t at = changed_at(folder, name);

    return at != UNKNOWN && at < time(NULL) - seconds;
}

static void remove_old_folders(const char *own_folder)
{
    struct strings folders = folder_list();

    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        bool is_abandoned =
            is_for_named_jobs(folder) && is_older(folder, "captures", ABANDONED_LIFE);

        if ((is_abandoned || is_older(folder, "finished", FINISHED_LIFE)) &&
            !text_equal(folder, own_folder) && !runner_exists(folder))
            remove_from(folder, "");
    }
    strings_free(&folders);
}

static void write_into(const char *folder, const char *name, const char *text)
{
    char *path = xasprintf("%s/%s", folder, name);

    files_replace(path, span_of(text), 0600);
    free(path);
}

static bool has_other_recipients(const char *folder, const char *recipients)
{
    char *path = xasprintf("%s/recipients", folder);
    struct buffer before = {0};

    files_read(path, 0, sizeof(struct label), &before, &(struct stat){0});

    bool differs = !text_equal(buffer_text(&before), recipients);

    buffer_free(&before);
    free(path);
    return differs;
}

int folder_take(const char *folder, const char *recipients, struct state_lock *lock,
                struct error *err)
{
    if (state_lock_take(lock, folder, err) < 0)
        return runner_exists(folder) ? runner_report(folder, err) : -1;
    if (become_runner(folder, err) < 0) {
        state_lock_release(lock, folder);
        return -1;
    }
    /* The folder's own claim covers the state, so that a crash leaves one file to remove. */
    remove_from(folder, "state/" HOST_NAME);
    if (changed_at(folder, "finished") != UNKNOWN) {
        remove_from(folder, "state");
        remove_from(folder, "captures");
        remove_from(folder, "finished");
    }
    if (recipients && has_other_recipients(folder, recipients)) {
        remove_from(folder, "state");
        write_into(folder, "recipients", recipients);
    }
    remove_old_folders(folder);
    return 0;
}

void folder_mark_finished(const char *folder)
{
    write_into(folder, "finished", "");
}
