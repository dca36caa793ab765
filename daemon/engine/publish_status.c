#include "daemon/engine/publish_status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/systemd.h"
#include "common/base/text.h"
#include "daemon/inspect/metrics.h"
#include "daemon/inspect/status.h"
#include "daemon/store/end_counts.h"

enum {
    METRICS_MODE = 0644 /* node_exporter is another user, and they name nobody */
};

static int64_t sum_of(const json_t *status, const char *list, const char *member)
{
    const json_t *items = json_object_get(status, list);
    int64_t sum = 0;

    for (size_t i = 0; i < json_array_size(items); i++)
        sum += number_member(json_array_get(items, i), member);
    return sum;
}

static void tell_systemd(struct publisher *publisher, const json_t *status)
{
    const char *problem = json_string_value(json_array_get(json_object_get(status, "problems"), 0));
    char *line =
        xasprintf("%s%s; files watched: %" PRId64 "; alerts queued: %" PRId64,
                  problem ? "Not healthy: " : "Healthy", problem ? problem : "",
                  sum_of(status, "watches", "files"), sum_of(status, "destinations", "queued"));

    if (hash_text(line) != publisher->line)
        systemd_notify("STATUS=%s", line);
    publisher->line = hash_text(line);
    free(line);
}

/* A full disk has no room for a second file, but the old one must not go on saying that all is
 * well. So it is overwritten in place, or else removed. Returns 0, or -1 with errno set. */
static int write_file(const char *path, const char *text)
{
    if (files_replace(path, span_of(text), METRICS_MODE) == 0)
        return 0;
    if (errno != ENOSPC && errno != EDQUOT)
        return -1;

    int cause = errno;
    ssize_t length = (ssize_t)strlen(text);
    int fd = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool written =
        fd >= 0 && write(fd, text, (size_t)length) == length && ftruncate(fd, length) == 0;

    close_quietly(fd);
    if (written)
        return 0;
    unlink(path);
    errno = cause;
    return -1;
}

/* Returns true if the error has changed. */
static bool write_metrics(struct publisher *publisher, const char *path, int64_t now)
{
    char *error = NULL;

    if (path) {
        char *text = metrics_text(publisher->status, now);

        if (write_file(path, text) < 0)
            error = xasprintf("%s: %s", path, strerror(errno));
        free(text);
    }

    bool has_changed =
        error ? !text_equal(error, publisher->metrics_error) : publisher->metrics_error != NULL;

    if (error && has_changed)
        log_error("cannot write metrics_file %s", error);
    text_replace(&publisher->metrics_error, error);
    return has_changed;
}

/* Returns false if the store cannot be read. The next cycle meets that failure, and reports it. */
static bool gather(struct publisher *publisher, struct store *store, bool for_metrics, int64_t now)
{
    json_t *status = status_gather(store, true, publisher->trouble, now);
    struct error err;

    if (for_metrics)
        json_object_set_new(status, "ends", end_counts_to_json(store));
    if (store_check(store, &err) < 0) {
        json_decref(status);
        return false;
    }
    json_decref(publisher->status);
    publisher->status = status;
    publisher->changes = store_changes(store);
    return true;
}

bool publish_status(struct publisher *publisher, struct store *store, enum save_trouble trouble,
                    const char *metrics_file, int64_t now)
{
    bool stays_fine = trouble == SAVE_FINE && publisher->trouble == SAVE_FINE;

    if (stays_fine && store && store_changes(store) == publisher->changes)
        return false;
    publisher->trouble = trouble;
    if (!store || !gather(publisher, store, metrics_file != NULL, now)) {
        if (!publisher->status)
            return false;
        status_set_trouble(publisher->status, trouble, now);
    }
    tell_systemd(publisher, publisher->status);
    return write_metrics(publisher, metrics_file, now);
}

void publisher_free(struct publisher *publisher)
{
    json_decref(publisher->status);
    free(publisher->metrics_error);
}
