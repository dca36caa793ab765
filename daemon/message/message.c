/* Chooses the form of a message, writes those of events that have no job, and prints any. */
#include "message/message.h"

#include <assert.h>

#include "common/calendar.h"
#include "common/terminal.h"
#include "common/text.h"
#include "message/compose.h"

enum {
    MAX_SUMMARY_BYTES = 300,
    MAX_DETAIL_LINES = 30,
};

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

char *event_summary(const struct event *event, bool minimal)
{
    if (event_has_job(event))
        return alert_summary(event, minimal);

    const char *text = event->detail ? event->detail : event_kinds[event->kind].name;
    char *first_line = xstrndup(text, strcspn(text, "\n"));
    char *summary = text_harmless(first_line, MAX_SUMMARY_BYTES);

    free(first_line);
    return summary;
}

static void compose_without_job(struct message *message, const struct event *event, bool minimal)
{
    struct span rest = span_of(event->detail);

    if (named_cluster(event))
        line_add(&message->facts, "cluster %s", short_label(event->cluster, MAX_WORD_BYTES).text);
    span_split(&rest, '\n');
    while (rest.start && message->hints.count < MAX_DETAIL_LINES) {
        struct span line = span_split(&rest, '\n');

        if (span_length(span_trim(line)) > 0 && !(minimal && span_find_byte(line, '/')))
            line_add(&message->hints, "%.*s", (int)span_length(line), line.start);
    }
    if (event->observed_at > 0)
        message->footer = xasprintf("Seen %s UTC", civil_label(event->observed_at).text);
}

struct message message_of_event(const struct event *event, bool minimal)
{
    char *summary = event_summary(event, minimal);
    struct message message = {
        .tone = event_kinds[event->kind].tone,
        .title = xasprintf("%s: %s", event_kinds[event->kind].heading, summary),
    };

    free(summary);
    if (event_has_job(event))
        alert_compose(&message, event, minimal);
    else
        compose_without_job(&message, event, minimal);
    return message;
}

struct message message_compose(const struct event_list *events, bool minimal)
{
    struct message message = {0};

    assert(events->count > 0);
    if (events->count == 1)
        return message_of_event(events->items[0], minimal);
    digest_compose(&message, events, minimal);
    return message;
}

void message_free(struct message *message)
{
    free(message->title);
    strings_free(&message->facts);
    strings_free(&message->hints);
    strings_free(&message->places);
    free(message->footer);
    *message = (struct message){0};
}

static void print_line(struct buffer *out, const char *line, const char *colour)
{
    buffer_printf(out, "%s%s%s\n", colour ? colour : "", line, colour ? COLOUR_OFF : "");
}

static void print_lines(struct buffer *out, const struct strings *lines, const char *colour)
{
    for (size_t i = 0; i < lines->count; i++)
        print_line(out, lines->items[i], colour);
}

char *message_text(const struct message *message, bool colour)
{
    static const char *const tone_colours[] = {
        [TONE_GOOD] = COLOUR_GREEN,
        [TONE_NEUTRAL] = COLOUR_BOLD,
        [TONE_WARNING] = COLOUR_YELLOW,
        [TONE_BAD] = COLOUR_RED,
    };
    const char *dim = colour ? COLOUR_DIM : NULL;
    struct buffer out = {0};

    print_line(&out, message->title, colour ? tone_colours[message->tone] : NULL);
    print_lines(&out, &message->facts, dim);
    print_lines(&out, &message->hints, NULL);
    print_lines(&out, &message->places, NULL);
    if (message->footer)
        print_line(&out, message->footer, dim);
    return buffer_take(&out);
}
