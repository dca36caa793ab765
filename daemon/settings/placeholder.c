#include "daemon/settings/placeholder.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>

#include "common/base/buffer.h"
#include "common/base/calendar.h"
#include "common/base/inert.h"
#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "daemon/settings/url.h"

enum placeholder {
    PLACEHOLDER_JOB_ID,
    PLACEHOLDER_ARRAY_JOB_ID,
    PLACEHOLDER_USER,
    PLACEHOLDER_ACCOUNT,
    PLACEHOLDER_PARTITION,
    PLACEHOLDER_CLUSTER,
    PLACEHOLDER_NODE,
    PLACEHOLDER_WORK_DIR,
    PLACEHOLDER_START_MS,
    PLACEHOLDER_END_MS,
    PLACEHOLDER_COUNT,
};

static const char *const placeholder_names[PLACEHOLDER_COUNT] = {
    [PLACEHOLDER_JOB_ID] = "job_id",       [PLACEHOLDER_ARRAY_JOB_ID] = "array_job_id",
    [PLACEHOLDER_USER] = "user",           [PLACEHOLDER_ACCOUNT] = "account",
    [PLACEHOLDER_PARTITION] = "partition", [PLACEHOLDER_CLUSTER] = "cluster",
    [PLACEHOLDER_NODE] = "node",           [PLACEHOLDER_WORK_DIR] = "work_dir",
    [PLACEHOLDER_START_MS] = "start_ms",   [PLACEHOLDER_END_MS] = "end_ms",
};

struct span placeholder_next(const char *text)
{
    for (const char *brace = text; (brace = strchr(brace, '{')); brace++) {
        struct span word = {brace + 1, brace + 1};

        while (is_letter(*word.end) || *word.end == '_' || *word.end == '-')
            word.end++;
        if (*word.end == '}' && word.end > word.start && (brace == text || brace[-1] != '$'))
            return word;
    }
    return (struct span){0};
}

/* PLACEHOLDER_COUNT for a word that is unknown. */
static enum placeholder placeholder_find(struct span word)
{
    enum placeholder found = 0;

    while (found < PLACEHOLDER_COUNT && !span_in_list(word, placeholder_names[found]))
        found++;
    return found;
}

bool placeholder_pattern_fits(const char *pattern, const char *name)
{
    struct buffer glob = {0};
    size_t plain = strcspn(pattern, "{");

    /* With thousands of routes and destinations, most pairs must be told apart cheaply. */
    if (strncasecmp(pattern, name, plain) != 0)
        return false;
    for (const char *at = pattern; *at; at++) {
        struct span word = *at == '{' ? placeholder_next(at) : (struct span){0};

        if (word.start == at + 1) {
            buffer_add(&glob, "?*");
            at = word.end;
        } else {
            buffer_printf(&glob, "\\%c", *at);
        }
    }

    bool fits = fnmatch(buffer_text(&glob), name, FNM_CASEFOLD) == 0;

    buffer_free(&glob);
    return fits || strcasecmp(pattern, name) == 0;
}

static void report_unknown(struct place place, struct span word)
{
    struct label typed = label_printf("%.*s", (int)span_length(word), word.start);
    struct nearest nearest = {.word = typed.text};
    struct buffer known = {0};

    for (size_t i = 0; i < PLACEHOLDER_COUNT; i++) {
        nearest_offer(&nearest, placeholder_names[i]);
        buffer_add_item(&known, ", ", placeholder_names[i]);
    }
    if (nearest.best)
        problem_error(place, "unknown placeholder%s%s", problem_quote(typed.text).text,
                      problem_suggest(nearest.best).text);
    else
        problem_error(place, "unknown placeholder%s; the placeholders are %s",
                      problem_quote(typed.text).text, buffer_text(&known));
    buffer_free(&known);
}

void placeholders_check(struct place place, const char *text)
{
    for (struct span word = placeholder_next(text); word.start; word = placeholder_next(word.end))
        if (placeholder_find(word) == PLACEHOLDER_COUNT)
            report_unknown(place, word);
}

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
    if (zone && zone_offset(span_of(zone), &offset))
        return xasprintf("%" PRId64, SECOND_MS * (civil - offset));
    return xasprintf("%" PRId64, SECOND_MS * civil_to_unix(civil));
}

/* NULL if the event's value is unknown. The caller frees it. */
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
        if (!event->tasks && !snapshot_has_run(job))
            return NULL;
        return unix_ms_of(job->start_time, job->zone);
    case PLACEHOLDER_END_MS:
        return unix_ms_of(job->end_time, job->zone);
    default:
        return placeholder < PLACEHOLDER_COUNT ? xstrdup(texts[placeholder]) : NULL;
    }
}

/* True if the word of `text` that reaches `at` has begun as a URL. */
static bool is_in_url(const char *text, const char *at)
{
    struct span word = {at, at};

    while (word.start > text && !strchr(" \t\"<>", word.start[-1]))
        word.start--;
    return span_find(word, "://") || span_find(word, "mailto:");
}

static char *as_prose(const char *value)
{
    char *line = text_harmless(value, PATH_MAX);

    text_replace(&line, inert_path(line));
    return line;
}

char *placeholders_fill(const char *text, const struct event *event, enum filling filling,
                        bool minimal)
{
    const char *whole = text;
    struct buffer out = {0};

    for (struct span word; (word = placeholder_next(text)).start; text = word.end + 1) {
        char *value = value_of(placeholder_find(word), event, minimal);

        if (!value || !*value) {
            free(value);
            buffer_free(&out);
            return NULL;
        }
        if (filling == FILL_PROSE && !is_in_url(whole, word.start))
            text_replace(&value, as_prose(value));
        else if (filling != FILL_NAME)
            text_replace(&value, url_encode(value));
        buffer_printf(&out, "%.*s%s", (int)(word.start - 1 - text), text, value);
        free(value);
    }
    buffer_add(&out, text);
    return buffer_take(&out);
}
