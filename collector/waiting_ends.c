#include "collector/waiting_ends.h"

#include "collector/capture_entry.h"
#include "common/base/text.h"

enum {
    MAX_ROUNDS = 2
};

bool waiting_ends_put_off(struct map *ends, const struct listed_job *job)
{
    struct waiting_end *end = map_get(ends, MAP_KEY(job->id), sizeof(*end));
    struct listed_job copy = *job;

    text_replace(&end->line, xstrndup(job->lines[AFTER].start, span_length(job->lines[AFTER])));
    copy.lines[AFTER] = span_of(end->line);
    job_list_row(&copy, AFTER, &end->row);
    return ++end->rounds <= MAX_ROUNDS;
}

static void remove_end(struct map *ends, struct waiting_end *end)
{
    free(end->line);
    map_remove(ends, end);
}

void waiting_ends_note_written(struct map *ends, int64_t id, int64_t run_state_hash)
{
    struct waiting_end *end = map_find(ends, MAP_KEY(id));

    if (end && entry_run_state_hash(&end->row) == run_state_hash)
        remove_end(ends, end);
}

void waiting_ends_free(struct map *ends)
{
    MAP_EACH (struct waiting_end, end, ends)
        remove_end(ends, end);
}
