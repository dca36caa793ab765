#include "common/capture/node_change.h"

#include <inttypes.h>

/* The value of the next word, if that starts with `key`. */
static struct span take_value(struct span *line, const char *key)
{
    struct span word = span_split(line, ' ');

    return span_starts(word, key) ? (struct span){word.start + strlen(key), word.end}
                                  : (struct span){0};
}

bool node_change_read(struct span line, struct node_change *change)
{
    line = span_trim(line);
    change->node = take_value(&line, "Node=");

    struct span kind = take_value(&line, "Change=");

    change->at = span_number(take_value(&line, "At="));
    change->reason = span_starts(line, "Reason=")
                         ? (struct span){line.start + strlen("Reason="), line.end}
                         : span_of("");
    for (change->kind = 0; change->kind < EVENT_KIND_COUNT; change->kind++)
        if (event_kinds[change->kind].group == GROUP_NODES &&
            span_is(kind, event_kinds[change->kind].name))
            return span_length(change->node) > 0 && change->at != UNKNOWN;
    return false;
}

void node_change_write(const struct node_change *change, struct buffer *out)
{
    buffer_printf(out, "Node=%.*s Change=%s At=%" PRId64 " Reason=%.*s\n",
                  (int)span_length(change->node), change->node.start,
                  event_kinds[change->kind].name, change->at, (int)span_length(change->reason),
                  change->reason.start);
}
