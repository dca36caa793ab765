#include "message/line.h"

#include "common/text.h"

void line_add(struct strings *lines, const char *format, ...)
{
    /* Longer than a line, so that text_harmless makes the cut, between characters. */
    char line[2 * MESSAGE_MAX_LINE_BYTES];

    FORMAT_INTO(line, format);
    strings_take(lines, text_harmless(line, MESSAGE_MAX_LINE_BYTES));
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

const char *useful_path(const char *path)
{
    /* The number is Slurm's "no value", put where a task id would go. */
    if (!path || !*path || strcmp(path, "/dev/null") == 0 || strstr(path, "4294967294"))
        return NULL;
    return path;
}

bool runs_the_script(const struct snapshot *job)
{
    return !job->het_job_id || !job->het_offset || strcmp(job->het_offset, "0") == 0;
}

struct label zone_suffix(const struct snapshot *job)
{
    return label_printf("%s%s", job->zone ? " " : "", short_label(job->zone, 16).text);
}
