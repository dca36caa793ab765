#include "daemon/engine/publish_status.h"

#include <errno.h>
#include <inttypes.h>

#include "common/base/files.h"
#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/systemd.h"
#include "daemon/inspect/status.h"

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

static void write_metrics(struct publisher *publisher, json_t *status, const char *path,
                          int64_t now)
{
    char *text = metrics_text(status, now);
    bool failed = files_replace(path, span_of(text), METRICS_MODE) < 0;

    if (failed && !publisher->cannot_write)
        log_error("cannot write metrics_file %s: %s", path, strerror(errno));
    publisher->cannot_write = failed;
    free(text);
}

void publish_status(struct publisher *publisher, struct store *store, const char *metrics_file,
                    int64_t now)
{
    struct error err;

    if (store_changes(store) == publisher->changes)
        return;
    json_t *status = status_gather(store, true, now);
    /* The next cycle meets the same failure, and reports it. */
    if (store_check(store, &err) == 0) {
        publisher->changes = store_changes(store);
        tell_systemd(publisher, status);
        if (metrics_file)
            write_metrics(publisher, status, metrics_file, now);
    }
    json_decref(status);
}
