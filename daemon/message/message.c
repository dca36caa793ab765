#include "daemon/message/message.h"

#include "common/base/terminal.h"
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

void message_free(struct message *message)
{
    free(message->title);
    strings_free(&message->facts);
    strings_free(&message->hints);
    strings_free(&message->places);
    strings_free(&message->advice);
    strings_free(&message->link_names);
    strings_free(&message->link_urls);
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

    print_lines(&out, &message->advice, NULL);
    print_lines(&out, &message->hints, NULL);
    print_lines(&out, &message->places, NULL);
    for (size_t i = 0; i < message->link_urls.count; i++)
        buffer_printf(&out, "%s: %s\n", message->link_names.items[i], message->link_urls.items[i]);
    print_lines(&out, &message->facts, dim);
    if (message->footer)
        print_line(&out, message->footer, dim);
    return buffer_take(&out);
}

enum {
    MAX_ADVICE = 4,
    MAX_LINKS = 6,
};

static bool has_line(struct span rest, struct span wanted)
{
    while (rest.start) {
        struct span line = span_split(&rest, '\n');

        if (span_length(line) == span_length(wanted) &&
            memcmp(line.start, wanted.start, span_length(line)) == 0)
            return true;
    }
    return false;
}

static bool all_have(const struct event *const *events, size_t count, bool is_link,
                     struct span line)
{
    for (size_t i = 1; i < count; i++)
        if (!has_line(span_of(is_link ? events[i]->text.links : events[i]->text.advice), line))
            return false;
    return true;
}

void site_lines_add(struct message *message, const struct event *const *events, size_t count)
{
    for (struct span rest = span_of(events[0]->text.advice); rest.start;) {
        struct span line = span_split(&rest, '\n');

        bool is_repeat = has_line((struct span){events[0]->text.advice, line.start}, line);

        if (message->advice.count < MAX_ADVICE && !is_repeat &&
            all_have(events, count, false, line))
            line_add(&message->advice, "%.*s", (int)span_length(line), line.start);
    }
    for (struct span rest = span_of(events[0]->text.links); rest.start;) {
        struct span line = span_split(&rest, '\n');

        if (message->link_urls.count == MAX_LINKS || !all_have(events, count, true, line))
            continue;

        struct span name = span_split(&line, '\t');

        line_add(&message->link_names, "%.*s", (int)span_length(name), name.start);
        line_add(&message->link_urls, "%.*s", (int)span_length(line), line.start);
    }
}
