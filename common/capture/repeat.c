#include "common/capture/repeat.h"

#include "common/capture/syntax.h"

enum {
    LONGEST_WORTH_KEEPING = 32 * 1024
};

void repeat_remember(struct repeat *repeat, struct span text, const struct record *record)
{
    static const enum key gap_keys[REPEAT_GAPS] = {KEY_RUN_TIME, KEY_LAST_SCHED_EVAL};
    size_t passed = 0;

    repeat_forget(repeat);
    if (span_length(text) > LONGEST_WORTH_KEEPING || !record->values[KEY_RUN_TIME].start)
        return;
    for (size_t i = 0; i < REPEAT_GAPS; i++) {
        struct span value = record->values[gap_keys[i]];
        bool in_order = value.start && (size_t)(value.start - text.start) >= passed;

        repeat->gaps[i].start = in_order ? (size_t)(value.start - text.start) : passed;
        repeat->gaps[i].end = in_order ? (size_t)(value.end - text.start) : passed;
        passed = repeat->gaps[i].end;
    }
    buffer_append(&repeat->text, text.start, span_length(text));
    repeat->lines_length = (size_t)(line_start(text.start, text.end) - text.start);
    repeat->whole = record_is_whole(record) && !record->torn && passed < repeat->lines_length;
    repeat->line_count = count_lines(text.start, text.end);
}

void repeat_forget(struct repeat *repeat)
{
    buffer_resize(&repeat->text, 0);
}

bool repeat_matches(const struct repeat *repeat, struct span text, struct span *run_time)
{
    const char *old = repeat->text.data;
    size_t length = span_length(text);
    size_t at = 0;

    if (repeat->text.length == 0 ||
        (length != repeat->text.length && (length != repeat->lines_length || !repeat->whole)))
        return false;
    for (size_t i = 0; i < REPEAT_GAPS; i++) {
        if (memcmp(old + at, text.start + at, repeat->gaps[i].start - at) != 0)
            return false;
        at = repeat->gaps[i].start;
        if (memcmp(old + at, text.start + at, repeat->gaps[i].end - at) == 0)
            continue;
        for (; at < repeat->gaps[i].end; at++)
            if (old[at] != text.start[at] && !(is_digit(old[at]) && is_digit(text.start[at])))
                return false;
    }
    *run_time = (struct span){text.start + repeat->gaps[0].start, text.start + repeat->gaps[0].end};
    return memcmp(old + at, text.start + at, length - at) == 0;
}
