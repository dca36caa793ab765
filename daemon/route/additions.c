#include "daemon/route/additions.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "daemon/settings/placeholder.h"
#include "daemon/settings/url.h"

static bool first_host_cb(void *first, const char *host)
{
    *(char **)first = xstrdup(host);
    return true;
}

static char *node_of(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const char *lists[] = {event_kinds[event->kind].about == ABOUT_NODE ? event->subject : NULL,
                           job->failed_node, job->nodes, job->left_nodes};
    char *first = NULL;

    for (size_t i = 0; i < ARRAY_SIZE(lists) && !first; i++)
        hostlist_each(lists[i], first_host_cb, &first);
    return first;
}

static char *unix_ms_of(int64_t civil, const char *zone)
{
    int64_t offset;

    if (civil == UNKNOWN)
        return NULL;
    return xasprintf("%" PRId64, SECOND_MS * (zone && zone_offset(span_of(zone), &offset)
                                                  ? civil - offset
                                                  : civil_to_unix(civil)));
}

/* NULL if it is unknown. The caller frees it. */
static char *value_of(enum placeholder placeholder, const struct event *event, bool minimal)
{
    const struct snapshot *job = &event->snapshot;
    const char *const texts[PLACEHOLDER_COUNT] = {
        [PLACEHOLDER_JOB_ID] = job->job_id,
        [PLACEHOLDER_ARRAY_JOB_ID] = job->array_job_id,
        [PLACEHOLDER_USER] = job->user,
        [PLACEHOLDER_ACCOUNT] = job->account,
        [PLACEHOLDER_PARTITION] = job->partition,
        [PLACEHOLDER_CLUSTER] = event->cluster,
        [PLACEHOLDER_WORK_DIR] = minimal ? NULL : job->work_dir,
    };

    switch (placeholder) {
    case PLACEHOLDER_NODE:
        return node_of(event);
    case PLACEHOLDER_START_MS:
        return event->tasks || snapshot_has_run(job) ? unix_ms_of(job->start_time, job->zone)
                                                     : NULL;
    case PLACEHOLDER_END_MS:
        return unix_ms_of(job->end_time, job->zone);
    default:
        return placeholder < PLACEHOLDER_COUNT ? xstrdup(texts[placeholder]) : NULL;
    }
}

/* NULL if a value is unknown. The caller frees the result. */
static char *placeholders_fill(const char *text, const struct event *event, enum filling filling)
{
    struct buffer out = {0};

    for (struct span word; (word = placeholder_next(text)).start; text = word.end + 1) {
        char *value = value_of(placeholder_find(word), event, filling == FILL_URL_MINIMAL);

        if (!value || !*value) {
            free(value);
            buffer_free(&out);
            return NULL;
        }
        if (filling != FILL_NAME)
            text_replace(&value, url_encode(value));
        buffer_printf(&out, "%.*s%s", (int)(word.start - 1 - text), text, value);
        free(value);
    }
    buffer_add(&out, text);
    return buffer_take(&out);
}

const struct destination_settings *placeholders_find_destination(const struct settings *settings,
                                                                 const char *name,
                                                                 const struct event *event)
{
    const struct destination_settings *found = settings_find_destination(settings, name);
    char *filled = found ? NULL : placeholders_fill(name, event, FILL_NAME);

    if (filled)
        found = settings_find_destination(settings, filled);
    free(filled);
    return found;
}

bool placeholders_name_destination(const struct settings *settings, const struct strings *names,
                                   const struct event *event,
                                   const struct destination_settings *destination)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct destination_settings *found =
            placeholders_find_destination(settings, names->items[i], event);

        if (found && (!destination || found == destination))
            return true;
    }
    return false;
}

enum {
    MAX_FILLED_BYTES = 1000, /* a URL cannot be cut, so a longer one is left out */
    MAX_NAME_BYTES = 40,
};

/* NULL if it is to be left out. The caller frees it. */
static char *fill_in(const struct addition_settings *addition, const struct event *event,
                     bool minimal)
{
    char *text =
        filter_excluding_key(&addition->filter, event)
            ? NULL
            : placeholders_fill(addition->text, event, minimal ? FILL_URL_MINIMAL : FILL_URL);

    if (text && strlen(text) > MAX_FILLED_BYTES)
        text_replace(&text, NULL);
    return text;
}

static const char *lines_of(const struct addition_settings *additions, size_t count,
                            bool with_names, const struct event *event, bool minimal,
                            struct strings *texts)
{
    struct buffer lines = {0};

    for (size_t i = 0; i < count; i++) {
        char *text = fill_in(&additions[i], event, minimal);
        char *name = text && with_names ? text_harmless(additions[i].name, MAX_NAME_BYTES) : NULL;

        if (text)
            buffer_printf_item(&lines, "\n", "%s%s%s", name ? name : "", name ? "\t" : "", text);
        free(name);
        free(text);
    }
    return lines.length > 0 ? strings_take(texts, buffer_take(&lines)) : NULL;
}

void additions_attach(const struct settings *settings, struct event *event, bool minimal,
                      struct strings *texts)
{
    event->text.links =
        lines_of(settings->links, settings->link_count, true, event, minimal, texts);
    event->text.advice =
        lines_of(settings->advice, settings->advice_count, false, event, minimal, texts);
}
