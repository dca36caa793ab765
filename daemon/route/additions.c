#include "route/additions.h"

#include <inttypes.h>

#include "common/buffer.h"
#include "common/calendar.h"
#include "common/text.h"
#include "model/hostlist.h"
#include "route/filter.h"
#include "settings/placeholder.h"
#include "settings/url.h"

enum {
    MAX_FILLED_BYTES = 1000, /* a URL cannot be cut, so a longer one is left out */
    MAX_NAME_BYTES = 40,
};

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
        return snapshot_has_run(job) ? unix_ms_of(job->start_time, job->zone) : NULL;
    case PLACEHOLDER_END_MS:
        return unix_ms_of(job->end_time, job->zone);
    default:
        return xstrdup(texts[placeholder]);
    }
}

/* NULL if it is to be left out. The caller frees it. */
static char *fill_in(const struct addition_settings *addition, const struct event *event,
                     bool minimal)
{
    const char *rest = addition->text;
    struct buffer out = {0};
    bool is_known = true;

    if (filter_excluding_key(&addition->filter, event))
        return NULL;
    for (struct span word; is_known && (word = placeholder_next(rest)).start; rest = word.end + 1) {
        char *value = value_of(placeholder_find(word), event, minimal);
        char *encoded = url_encode(value ? value : "");

        is_known = *encoded != '\0';
        buffer_printf(&out, "%.*s%s", (int)(word.start - 1 - rest), rest, encoded);
        free(encoded);
        free(value);
    }
    buffer_add(&out, rest);
    if (is_known && out.length <= MAX_FILLED_BYTES)
        return buffer_take(&out);
    buffer_free(&out);
    return NULL;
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
