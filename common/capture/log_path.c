#include "common/capture/log_path.h"

#include "common/model/task_list.h"
#include <limits.h>

enum {
    MAX_WIDTH = 10
};

static struct span either(struct span first, struct span second)
{
    return first.start ? first : second;
}

/* Absent if the record does not tell. */
static struct span value_of(char letter, const struct span *values, struct span job_id)
{
    struct span task = either(values[KEY_ARRAY_TASK_ID], span_of(NO_TASK_ID));

    switch (letter) {
    case '%':
        return span_of("%");
    case 'j':
    case 'J':
        return job_id;
    case 'A':
        return either(values[KEY_ARRAY_JOB_ID], job_id);
    case 'a':
        return span_number(task) == UNKNOWN ? (struct span){0} : task;
    case 'b':
        return span_number(task) == UNKNOWN ? (struct span){0}
                                            : (struct span){task.end - 1, task.end};
    case 'n':
    case 't':
        return span_of("0");
    case 'r':
        return values[KEY_RESTARTS];
    case 's':
        return span_of("batch");
    case 'u':
        return values[KEY_USER];
    case 'x':
        return values[KEY_NAME];
    case 'N':
        return values[KEY_BATCH_HOST];
    default:
        return (struct span){0};
    }
}

/* The working directory, which scontrol puts before a relative pattern, is no part of it. */
static void take_work_dir(struct span *path, struct span work_dir, struct buffer *out)
{
    size_t length = span_length(work_dir);

    if (length > 0 && span_length(*path) > length && path->start[length] == '/' &&
        memcmp(path->start, work_dir.start, length) == 0) {
        buffer_append(out, path->start, length);
        path->start += length;
    }
}

bool log_path_expand(struct span path, const struct span *values, struct span job_id,
                     struct buffer *out)
{
    bool is_guess = false;

    take_work_dir(&path, values[KEY_WORK_DIR], out);

    /* A backslash turns every pattern off. */
    bool literal = span_find_byte(path, '\\') != NULL;

    while (path.start < path.end && out->length <= PATH_MAX) {
        struct span rest = {path.start + 1, path.end};
        int64_t width = span_take_number(&rest);
        bool is_pattern = !literal && *path.start == '%' && rest.start < rest.end;
        struct span value = is_pattern ? value_of(*rest.start, values, job_id) : (struct span){0};

        if (span_length(value) == 0) {
            buffer_append(out, path.start, *path.start != '\\');
            path.start++;
            continue;
        }
        for (int64_t i = (int64_t)span_length(value);
             i < MIN(width, MAX_WIDTH) && strchr("AajJnrt", *rest.start); i++)
            buffer_add(out, "0");
        buffer_append(out, value.start, span_length(value));
        is_guess |= *rest.start == 'N';
        path.start = rest.start + 1;
    }
    return is_guess;
}
