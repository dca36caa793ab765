#include "daemon/message/message.h"

#include <inttypes.h>

#include "common/base/terminal.h"
#include "common/base/text.h"

enum {
    MAX_ADVICE = 4,
    MAX_LINKS = 6,
};

struct label short_label(const char *text, size_t max_bytes)
{
    char *harmless = text_harmless(text, max_bytes);
    struct label label = label_printf("%s", harmless);

    free(harmless);
    return label;
}

void add_cluster_fact(struct line *facts, const char *cluster)
{
    if (cluster && *cluster && strcmp(cluster, "default") != 0)
        line_printf_item(facts, FACT_SEPARATOR, "cluster %s",
                         short_label(cluster, MAX_WORD_BYTES).text);
}

const char *useful_path(const struct snapshot *job, const char *path)
{
    if (!path || !*path || strcmp(path, "/dev/null") == 0 || snapshot_is_task_range(job) ||
        strstr(path, "%N"))
        return NULL;
    return path;
}

bool runs_the_script(const struct snapshot *job)
{
    return !job->het_job_id || !job->het_offset || strcmp(job->het_offset, "0") == 0;
}

struct label words_of_id(const char *id)
{
    struct label words = short_label(id, MAX_WORD_BYTES);

    for (char *at = words.text; (at = strchr(at, '_'));)
        *at = ' ';
    return words;
}

void add_count(struct buffer *out, int64_t count, const char *words)
{
    if (count > 0)
        buffer_printf(out, ", %" PRId64 " %s", count, words);
}

struct label zone_suffix(const struct snapshot *job)
{
    return label_printf("%s%s", job->zone ? " " : "", short_label(job->zone, 16).text);
}

void message_note_room(const struct message *message, size_t line_bytes, size_t lines)
{
    for (size_t i = 0; message->is_cut && i < message->hints.count; i++)
        *message->is_cut |= i >= lines || message->hints.items[i].text.length > line_bytes;
}

void message_free(struct message *message)
{
    line_free(&message->title);
    lines_free(&message->facts);
    lines_free(&message->hints);
    lines_free(&message->places);
    lines_free(&message->advice);
    strings_free(&message->link_names);
    strings_free(&message->link_urls);
    lines_free(&message->footer);
    *message = (struct message){0};
}

/* `colour` is NULL for none. */
static void print_line(struct buffer *out, const struct line *line, const char *colour)
{
    if (colour)
        buffer_printf(out, "%s%s" COLOUR_OFF "\n", colour, line_text(line));
    else
        buffer_printf(out, "%s\n", line_text(line));
}

static void print_lines(struct buffer *out, const struct lines *lines, const char *colour)
{
    for (size_t i = 0; i < lines->count; i++)
        print_line(out, &lines->items[i], colour);
}

const char *message_title_colour(const struct message *message)
{
    static const char *const tone_colours[] = {
        [TONE_GOOD] = COLOUR_GREEN,
        [TONE_NEUTRAL] = COLOUR_BOLD,
        [TONE_WARNING] = COLOUR_YELLOW,
        [TONE_BAD] = COLOUR_RED,
    };

    return tone_colours[message->tone];
}

char *message_text(const struct message *message, bool colour)
{
    const char *dim = colour ? COLOUR_DIM : NULL;
    struct buffer out = {0};

    print_line(&out, &message->title, colour ? message_title_colour(message) : NULL);
    print_lines(&out, &message->advice, NULL);
    print_lines(&out, &message->hints, NULL);
    print_lines(&out, &message->places, NULL);
    for (size_t i = 0; i < message->link_urls.count; i++)
        buffer_printf(&out, "%s: %s\n", message->link_names.items[i], message->link_urls.items[i]);
    print_lines(&out, &message->facts, dim);
    print_lines(&out, &message->footer, dim);
    return buffer_take(&out);
}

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
    for (size_t i = 1; i < count; i++) {
        const char *text = is_link ? events[i]->text.links : events[i]->text.advice;

        if (!has_line(span_of(text), line))
            return false;
    }
    return true;
}

static void add_harmless(struct strings *list, struct span text)
{
    char *copy = xstrndup(text.start ? text.start : "", span_length(text));

    strings_take(list, text_harmless(copy, MESSAGE_MAX_LINE_BYTES));
    free(copy);
}

void message_add_site_lines(struct message *message, const struct event *const *events,
                            size_t count)
{
    for (struct span rest = span_of(events[0]->text.advice); rest.start;) {
        struct span line = span_split(&rest, '\n');
        bool is_repeat = has_line((struct span){events[0]->text.advice, line.start}, line);

        if (message->advice.count < MAX_ADVICE && !is_repeat &&
            all_have(events, count, false, line))
            lines_add(&message->advice, AS_OURS("%.*s"), (int)span_length(line), line.start);
    }
    for (struct span rest = span_of(events[0]->text.links); rest.start;) {
        struct span line = span_split(&rest, '\n');

        if (message->link_urls.count == MAX_LINKS || !all_have(events, count, true, line))
            continue;

        add_harmless(&message->link_names, span_split(&line, '\t'));
        add_harmless(&message->link_urls, line);
    }
}
