#include "daemon/message/event_lists.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/model/hostlist.h"
#include "daemon/message/message.h"

enum {
    MAX_DIGITS = 18,
    MAX_HOST_BYTES = 70,
};

struct range_item {
    char *prefix;
    int64_t number; /* UNKNOWN for a name that ends in none */
    int width;      /* digits to pad to; -1 with no number */
};

void ranges_add(struct ranges *ranges, const char *name, bool padded)
{
    const char *end = name + strlen(name);
    struct span digits = {end, end};

    while (digits.start > name && is_digit(digits.start[-1]) && span_length(digits) < MAX_DIGITS)
        digits.start--;

    int width = padded ? (int)span_length(digits) : 0;

    ranges->items = array_grow(ranges->items, ranges->count, sizeof(*ranges->items));
    ranges->items[ranges->count++] = (struct range_item){
        .prefix = xstrndup(name, (size_t)(digits.start - name)),
        .number = span_number(digits),
        .width = span_length(digits) > 0 ? width : -1,
    };
}

static int compare_groups(const struct range_item *first, const struct range_item *second)
{
    int order = strverscmp(first->prefix, second->prefix);

    return order != 0 ? order : first->width - second->width;
}

static int compare_items(const void *first_item, const void *second_item)
{
    const struct range_item *first = first_item;
    const struct range_item *second = second_item;
    int order = compare_groups(first, second);

    if (order != 0)
        return order;
    return (first->number > second->number) - (first->number < second->number);
}

static void sort_distinct(struct ranges *ranges)
{
    size_t kept = 0;

    if (ranges->count > 1)
        qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_items);
    for (size_t i = 0; i < ranges->count; i++) {
        if (kept > 0 && compare_items(&ranges->items[kept - 1], &ranges->items[i]) == 0)
            free(ranges->items[i].prefix);
        else
            ranges->items[kept++] = ranges->items[i];
    }
    ranges->count = kept;
}

/* Writes "01-04,07" to follow a prefix, or else "1-4, 7", and returns how many of the items fitted.
 */
static size_t write_numbers(struct buffer *out, const struct range_item *items, size_t count,
                            size_t max_bytes)
{
    const char *comma = *items->prefix ? "," : ", ";
    size_t first = 0;

    while (first < count) {
        size_t last = first;
        struct label range =
            label_printf("%s%0*" PRId64, first ? comma : "", items->width, items[first].number);

        while (last + 1 < count && items[last + 1].number == items[last].number + 1)
            last++;
        if (last > first)
            range = label_printf("%s-%0*" PRId64, range.text, items->width, items[last].number);
        if (out->length + strlen(range.text) > max_bytes)
            break;
        buffer_add(out, range.text);
        first = last + 1;
    }
    return first;
}

/* Writes names that share a prefix, and returns how many of them fitted. */
static size_t write_group(struct buffer *out, const struct range_item *items, size_t count,
                          size_t max_bytes)
{
    size_t used = out->length + strlen(items->prefix);
    bool bracketed = count > 1 && *items->prefix;
    struct buffer list = {0};
    size_t written = 1;

    if (used >= max_bytes)
        return 0;
    if (items->number != UNKNOWN)
        written = write_numbers(&list, items, count, max_bytes - used);
    if (written > 0)
        buffer_printf_item(out, ", ", "%s%s%s%s", items->prefix, bracketed ? "[" : "",
                           buffer_text(&list), bracketed ? "]" : "");
    buffer_free(&list);
    return written;
}

/* Writes the names from `written` on, as far as they fit. Returns how many are written in all. */
static size_t write_from(const struct ranges *ranges, size_t written, struct buffer *out,
                         size_t max_bytes)
{
    for (size_t end = written; written == end && end < ranges->count;) {
        const struct range_item *first = &ranges->items[written];

        while (end < ranges->count && compare_groups(first, &ranges->items[end]) == 0)
            end++;
        written += write_group(out, first, end - written, max_bytes);
    }
    return written;
}

static void ranges_free(struct ranges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++)
        free(ranges->items[i].prefix);
    free(ranges->items);
    *ranges = (struct ranges){0};
}

void ranges_write(struct ranges *ranges, struct buffer *out, size_t max_bytes)
{
    sort_distinct(ranges);

    size_t written = write_from(ranges, 0, out, max_bytes);

    if (written < ranges->count)
        buffer_printf(out, written > 0 ? " and %zu more" : "%zu", ranges->count - written);
    ranges_free(ranges);
}

size_t ranges_count(struct ranges *ranges)
{
    sort_distinct(ranges);
    return ranges->count;
}

void ranges_add_lines(struct ranges *ranges, struct lines *lines, const char *heading,
                      size_t unnamed)
{
    size_t count = ranges_count(ranges);

    if (count == 0 && unnamed > 0)
        lines_add(lines, "%s", heading);
    for (size_t written = 0; written < count;) {
        struct buffer names = {0};
        bool is_first = written == 0;

        written = write_from(ranges, written, &names, LIST_LINE_BYTES);
        if (written == count && unnamed > 0)
            buffer_printf(&names, " and %zu more", unnamed);
        lines_add(lines, "%s%s%s", is_first ? heading : "", is_first ? ": " : "",
                  buffer_text(&names));
        buffer_free(&names);
    }
    ranges_free(ranges);
}

void ranges_add_job(struct ranges *ids, const struct snapshot *job)
{
    if (job->array_job_id)
        ranges_add(ids, short_label(snapshot_label(job).text, MAX_NAME_BYTES).text, false);
    else
        ranges_add(ids, short_label(job->job_id, MAX_NAME_BYTES).text, false);
}

void event_lists_add_ids(struct lines *lines, const char *heading, const struct event_list *events)
{
    struct ranges ids = {0};
    size_t unnamed = 0;

    for (size_t i = 0; i < events->count; i++) {
        if (events->items[i]->is_counted)
            unnamed++;
        else
            ranges_add_job(&ids, &events->items[i]->snapshot);
    }
    ranges_add_lines(&ids, lines, heading, unnamed);
}

static bool add_host(void *context, const char *host)
{
    struct ranges *hosts = context;

    ranges_add(hosts, short_label(host, MAX_HOST_BYTES).text, true);
    return hosts->count >= HOSTLIST_MAX_HOSTS;
}

bool event_lists_add_hosts(struct ranges *hosts, const struct event_list *events,
                           host_list_f *list_of)
{
    const char *previous = NULL;
    bool too_many = false;

    for (size_t i = 0; i < events->count && !too_many; i++) {
        const char *nodes = list_of(events->items[i]);

        if (!text_equal(nodes, previous))
            too_many = hostlist_each(nodes, add_host, hosts);
        previous = nodes;
    }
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

void event_lists_add_listing_command(struct lines *lines, const struct event_list *events)
{
    struct buffer kinds = {0};
    int64_t since = INT64_MAX;
    int64_t counted = 0;

    for (size_t i = 0; i < events->count; i++) {
        if (events->items[i]->is_counted) {
            counted |= EVENT_BIT(events->items[i]->kind);
            since = MIN(since, events->items[i]->observed_at);
        }
    }
    if (counted == 0)
        return;
    event_set_write(&kinds, counted);
    for (char *space; (space = strchr(kinds.data, ' '));)
        memmove(space, space + 1, strlen(space));
    lines_add(lines, "To list them all: " AS_COMMAND("jobherald history --events %s --since %s"),
              buffer_text(&kinds), utc_label(since).text);
    buffer_free(&kinds);
}
