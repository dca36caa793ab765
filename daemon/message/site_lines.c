#include "daemon/message/site_lines.h"

#include "daemon/message/line.h"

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
