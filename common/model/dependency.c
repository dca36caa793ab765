#include "common/model/dependency.h"

#include <inttypes.h>

bool dependency_take(struct span *list, struct condition *condition)
{
    while (span_length(*list) > 0) {
        struct span item = {list->start, list->start};

        while (item.end < list->end && !strchr(",?:", *item.end))
            item.end++;
        list->start = item.end + (item.end < list->end);

        struct span rest = item;
        int64_t id = span_take_number(&rest);

        /* Old versions write "afterok:1:2", so a type lasts until the next. */
        if (id == UNKNOWN) {
            condition->type = item;
            continue;
        }
        condition->job_id = label_printf("%" PRId64, id);
        condition->is_on_array = span_take_byte(&rest, '_');
        condition->task = condition->is_on_array ? span_take_number(&rest) : UNKNOWN;
        condition->has_failed = span_find(rest, "(failed)") != NULL;
        return true;
    }
    return false;
}

bool dependency_needs_one(const char *list)
{
    return list && strchr(list, '?');
}
