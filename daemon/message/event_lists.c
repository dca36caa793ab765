#include "daemon/message/event_lists.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "daemon/message/line.h"
#include "daemon/message/ranges.h"

enum {
    MAX_NODES_BYTES = 400,
    MAX_HOST_BYTES = 70,
};

void event_lists_write_ids(struct buffer *line, const struct event_list *events, size_t max_bytes)
{
    struct ranges ids = {0};

    for (size_t i = 0; i < events->count; i++) {
        const struct snapshot *job = &events->items[i]->snapshot;

        if (job->job_id) {
            struct label id =
                job->array_job_id ? snapshot_label(job) : label_printf("%s", job->job_id);

            ranges_add(&ids, short_label(id.text, MAX_NAME_BYTES).text, false);
        }
    }
    ranges_write(&ids, line, max_bytes);
}

static bool add_host(void *context, const char *host)
{
    struct ranges *hosts = context;

    ranges_add(hosts, short_label(host, MAX_HOST_BYTES).text, true);
    return hosts->count >= HOSTLIST_MAX_HOSTS;
}

bool event_lists_write_hosts(struct buffer *line, const struct event_list *events,
                             host_list_f *list_of)
{
    struct ranges hosts = {0};
    const char *previous = NULL;
    bool too_many = false;

    for (size_t i = 0; i < events->count && !too_many; i++) {
        const char *nodes = list_of(events->items[i]);

        if (!text_equal(nodes, previous))
            too_many = hostlist_each(nodes, add_host, &hosts);
        previous = nodes;
    }
    ranges_write(&hosts, line, MAX_NODES_BYTES);
    return !too_many;
}

struct event_list event_lists_choose(const struct event_list *events, event_test_f *test,
                                     const void *wanted)
{
    struct event_list chosen = {.items = xcalloc(events->count, sizeof(struct event *))};

    for (size_t i = 0; i < events->count; i++)
        if (test(events->items[i], wanted))
            chosen.items[chosen.count++] = events->items[i];
    return chosen;
}

void event_lists_add_blocked(struct strings *lines, const struct event_list *events)
{
    const size_t most_in_full = 3;
    struct strings told = {0};
    struct event_list others = {0};
    struct buffer ids = {0};

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];
        const char *text = event->text.blocks;

        if (!text || !*text || strings_contain(&told, text))
            continue;
        if (told.count == most_in_full) {
            event_list_add(&others, event);
            continue;
        }
        strings_add(&told, text);
        line_add(lines, "Job %s: %.*s", snapshot_label(&event->snapshot).text,
                 (int)strcspn(text, "\n"), text);
    }
    if (others.count > 0) {
        event_lists_write_ids(&ids, &others, 200);
        line_add(lines, "Waiting jobs also depend on: %s", buffer_text(&ids));
    }
    buffer_free(&ids);
    event_list_free(&others);
    strings_free(&told);
}
