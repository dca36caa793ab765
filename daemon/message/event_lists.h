/* event_lists.h - the jobs and the nodes of several events, each in one line. */
#pragma once

#include "common/base/buffer.h"
#include "common/model/event.h"
#include "daemon/message/line.h"

/* Many numbered names in few bytes: "gpu[01-04,07]", "49_[0-999]", "1001-1300". A zeroed set is
 * empty. */
struct ranges {
    struct range_item *items;
    size_t count;
};

/* Adds a name, which joins those that differ from it only in the digits at their end. With
 * `padded`, as for hosts, the number of digits must be the same too. */
void ranges_add(struct ranges *ranges, const char *name, bool padded);
/* The same for a job's id, or a task's label. */
void ranges_add_job(struct ranges *ids, const struct snapshot *job);

/* Writes each name once to an empty buffer, in about `max_bytes`, then "and N more" for the rest.
 * Empties the set. */
void ranges_write(struct ranges *ranges, struct buffer *out, size_t max_bytes);

/* How many different names the set has. */
size_t ranges_count(struct ranges *ranges);

enum {
    LIST_LINE_BYTES = 900, /* a longer list goes on in another line */
    MAX_NODES_BYTES = 400, /* of the nodes that jobs ran on */
};

/* Adds "HEADING: " and every name, in as many lines as that takes, and then "and N more" for
 * `unnamed`. Empties the set. */
void ranges_add_lines(struct ranges *ranges, struct lines *lines, const char *heading,
                      size_t unnamed);

/* The same for the ids of jobs' events: "7, 21_[3,7-9], 1001-1300". */
void event_lists_add_ids(struct lines *lines, const char *heading, const struct event_list *events);
/* If some of the events are only counted, adds the command that lists them. */
void event_lists_add_listing_command(struct lines *lines, const struct event_list *events);

/* Adds the hosts that `list_of` gives for the events. Returns false if there were too many to look
 * at all. */
typedef const char *host_list_f(const struct event *event);
bool event_lists_add_hosts(struct ranges *hosts, const struct event_list *events,
                           host_list_f *list_of);

/* The events that `test` chooses. The result borrows them from `events`: the caller frees only
 * `items`. */
typedef bool event_test_f(const struct event *event, const void *wanted);
struct event_list event_lists_choose(const struct event_list *events, event_test_f *test,
                                     const void *wanted);
