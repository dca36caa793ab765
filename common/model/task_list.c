#include "common/model/task_list.h"

bool task_list_take(struct span *list, struct task_range *range)
{
    range->first = span_take_number(list);
    range->last = span_take_byte(list, '-') ? span_take_number(list) : range->first;
    range->step = span_take_byte(list, ':') ? span_take_number(list) : 1;
    /* Dots follow a number that may have been cut. */
    if (span_starts(*list, "."))
        return false;
    span_take_byte(list, ',');
    return range->first != UNKNOWN && range->last >= range->first && range->last <= UINT32_MAX &&
           range->step > 0;
}

bool task_list_holds(const char *list, int64_t task)
{
    struct span rest = span_of(list);

    for (struct task_range range; task_list_take(&rest, &range);)
        if (task >= range.first && task <= range.last && (task - range.first) % range.step == 0)
            return true;
    return false;
}

int64_t task_list_count(const char *list)
{
    struct span rest = span_of(list);
    int64_t count = 0;

    for (struct task_range range; task_list_take(&rest, &range);)
        count += (range.last - range.first) / range.step + 1;
    return count == 0 || strchr(list, '.') ? UNKNOWN : count;
}
