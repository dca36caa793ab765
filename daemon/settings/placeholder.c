#include "daemon/settings/placeholder.h"

#include <fnmatch.h>

#include "common/base/buffer.h"

const char *const placeholder_names[] = {
    [PLACEHOLDER_JOB_ID] = "job_id",       [PLACEHOLDER_ARRAY_JOB_ID] = "array_job_id",
    [PLACEHOLDER_USER] = "user",           [PLACEHOLDER_ACCOUNT] = "account",
    [PLACEHOLDER_PARTITION] = "partition", [PLACEHOLDER_CLUSTER] = "cluster",
    [PLACEHOLDER_NODE] = "node",           [PLACEHOLDER_WORK_DIR] = "work_dir",
    [PLACEHOLDER_START_MS] = "start_ms",   [PLACEHOLDER_END_MS] = "end_ms",
};

struct span placeholder_next(const char *text)
{
    for (const char *brace = text; (brace = strchr(brace, '{')); brace++) {
        struct span word = {brace + 1, brace + 1};

        while (is_letter(*word.end) || *word.end == '_' || *word.end == '-')
            word.end++;
        if (*word.end == '}' && word.end > word.start && (brace == text || brace[-1] != '$'))
            return word;
    }
    return (struct span){0};
}

enum placeholder placeholder_find(struct span word)
{
    enum placeholder found = 0;

    while (found < PLACEHOLDER_COUNT && !span_in_list(word, placeholder_names[found]))
        found++;
    return found;
}

bool placeholder_pattern_fits(const char *pattern, const char *name)
{
    struct buffer glob = {0};

    for (const char *at = pattern; *at; at++) {
        struct span word = *at == '{' ? placeholder_next(at) : (struct span){0};

        if (word.start == at + 1) {
            buffer_add(&glob, "?*");
            at = word.end;
        } else {
            buffer_printf(&glob, "\\%c", *at);
        }
    }

    bool fits = fnmatch(buffer_text(&glob), name, FNM_CASEFOLD) == 0;

    buffer_free(&glob);
    return fits || strcasecmp(pattern, name) == 0;
}
