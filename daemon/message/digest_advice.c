#include "daemon/message/digest_advice.h"

#include "common/base/string_list.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "daemon/message/event_lists.h"
#include "daemon/message/hints.h"

enum {
    MAX_IDS_BYTES = 70
};

static struct cause advised_cause(const struct event *event)
{
    if (!event_has_job(event) || event->is_in_incident)
        return (struct cause){0};
    return cause_of(event);
}

bool digest_advice_add_common(struct lines *hints, const struct event_list *events)
{
    struct cause first = advised_cause(events->items[0]);

    if (!first.advice[0])
        return false;
    for (size_t i = 1; i < events->count; i++)
        if (strcmp(first.advice, advised_cause(events->items[i]).advice) != 0)
            return false;
    hints_add_advice(hints, &first);
    return true;
}

static void add_piece(struct lines *hints, const struct event_list *events,
                      const struct cause *cause)
{
    struct ranges ids = {0};
    struct buffer list = {0};
    struct line line = {0};

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if (!event->is_counted && strcmp(cause->advice, advised_cause(event).advice) == 0)
            ranges_add_job(&ids, &event->snapshot);
    }

    const char *plural = text_plural((int64_t)ranges_count(&ids));

    ranges_write(&ids, &list, MAX_IDS_BYTES);
    line_printf(&line, "For job" AS_OURS("%s") " %s: ", plural, buffer_text(&list));
    hints_write_advice(&line, cause);
    lines_take(hints, &line);
    buffer_free(&list);
}

size_t digest_advice_add_each(struct lines *hints, const struct event_list *events, size_t most)
{
    struct strings given = {0};

    for (size_t i = 0; i < events->count && given.count < most; i++) {
        if (events->items[i]->is_counted)
            continue;

        struct cause cause = advised_cause(events->items[i]);

        if (cause.advice[0] && strings_add_new(&given, cause.advice))
            add_piece(hints, events, &cause);
    }

    size_t count = given.count;

    strings_free(&given);
    return count;
}
