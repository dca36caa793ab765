/* event_lists.h - the jobs and the nodes of several events, each in one line. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/string_list.h"
#include "common/model/event.h"

/* "7, 21_[3,7-9], 1001-1300", and then "and N more" for those that do not fit `max_bytes`. */
void event_lists_write_ids(struct buffer *line, const struct event_list *events, size_t max_bytes);

/* The hosts of `list_of` each event. Returns false if there were too many to look at all. */
typedef const char *host_list_f(const struct event *event);
bool event_lists_write_hosts(struct buffer *line, const struct event_list *events,
                             host_list_f *list_of);

/* The events that `test` chooses. They stay the first list's: the caller frees only `items`. */
typedef bool event_test_f(const struct event *event, const void *wanted);
struct event_list event_lists_choose(const struct event_list *events, event_test_f *test,
                                     const void *wanted);

/* Lines that say which waiting jobs these failures block. */
void event_lists_add_blocked(struct strings *lines, const struct event_list *events);
