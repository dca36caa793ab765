#include "daemon/message/line.h"

#include "common/base/text.h"

void line_add(struct strings *lines, const char *format, ...)
{
    /* Longer than a line, so that text_harmless makes the cut, between characters. */
    char line[2 * MESSAGE_MAX_LINE_BYTES];

    FORMAT_INTO(line, format);
    strings_take(lines, text_harmless(line, MESSAGE_MAX_LINE_BYTES));
}

void line_add_each(struct strings *lines, const char *text)
{
    enum {
        MAX_LINES = 30
    };

    for (struct span rest = span_of(text); rest.start && lines->count < MAX_LINES;) {
        struct span line = span_split(&rest, '\n');

        if (span_length(span_trim(line)) > 0)
            line_add(lines, "%.*s", (int)span_length(line), line.start);
    }
}

struct label short_label(const char *text, size_t max_bytes)
{
    char *harmless = text_harmless(text, max_bytes);
    struct label label = label_printf("%s", harmless);

    free(harmless);
    return label;
}

const char *named_cluster(const struct event *event)
{
    return text_equal(event->cluster, "default") ? NULL : event->cluster;
}

const char *useful_path(const struct snapshot *job, const char *path)
{
    if (!path || !*path || strcmp(path, "/dev/null") == 0 || snapshot_is_task_range(job) ||
        strstr(path, "%N"))
        return NULL;
    return path;
}

struct label job_title(const struct snapshot *job)
{
    struct span title = snapshot_title(job);
    char *text = xstrndup(title.start, span_length(title));
    struct label label = short_label(text, MAX_NAME_BYTES);

    free(text);
    return label;
}

bool runs_the_script(const struct snapshot *job)
{
    return !job->het_job_id || !job->het_offset || strcmp(job->het_offset, "0") == 0;
}

struct label zone_suffix(const struct snapshot *job)
{
    return label_printf("%s%s", job->zone ? " " : "", short_label(job->zone, 16).text);
}
