#include "watch/batch_builder.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

#include "common/hash.h"
#include "model/slurm_state.h"

static void note_showing(struct harvest *harvest, const struct snapshot *snapshot)
{
    enum state_class class = state_find(snapshot->state)->class;
    int64_t job = hash_text(snapshot->job_id);
    const int64_t parts[] = {job, snapshot->restarts, snapshot->submit_time,
                             hash_text(snapshot->state), hash_text(snapshot->reason)};
    int64_t showing = hash_bytes(parts, sizeof(parts)) | 1;
    bool same_listing = harvest->job != UNKNOWN && job != harvest->job &&
                        snapshot->sample.captured_at == harvest->captured_at;

    harvest->has_news |= showing != harvest->showing;
    harvest->showing = showing;
    harvest->ended = class == STATE_ENDED && (harvest->ended || !same_listing);
    harvest->running = class == STATE_RUNNING;
    harvest->job = job;
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct harvest *harvest = context;
    struct reading_entry *entry;

    if (repeated && harvest->count > 0) {
        entry = &harvest->entries[harvest->count - 1];
        entry->repeats = array_grow(entry->repeats, entry->repeat_count, sizeof(struct sample));
        entry->repeats[entry->repeat_count++] = snapshot->sample;
        harvest->bytes += sizeof(struct sample);
    } else {
        harvest->entries = array_grow(harvest->entries, harvest->count, sizeof(*entry));
        entry = &harvest->entries[harvest->count++];
        entry->snapshot = *snapshot;
        entry->text = fields_own_text(&snapshot_fields, &entry->snapshot);
        harvest->bytes += sizeof(*entry) + malloc_usable_size(entry->text);
        note_showing(harvest, snapshot);
    }
    harvest->captured_at = snapshot->sample.captured_at;
}

static void problem_cb(void *context, int64_t line, const char *cause)
{
    struct harvest *harvest = context;

    if (!harvest->problem[0])
        snprintf(harvest->problem, sizeof(harvest->problem), "line %" PRId64 ": %s", line, cause);
}

struct parser_sink harvest_begin(struct harvest *harvest, int64_t showing, bool ended)
{
    harvest_free(harvest);
    *harvest = (struct harvest){.showing = showing, .ended = ended, .job = UNKNOWN};
    return (struct parser_sink){snapshot_cb, problem_cb, harvest};
}

void harvest_move(struct harvest *harvest, struct reading *reading)
{
    reading->entries = harvest->entries;
    reading->entry_count = harvest->count;
    harvest->entries = NULL;
    harvest->count = 0;
    harvest->bytes = 0;
    harvest->has_news = false;
}

void harvest_free(struct harvest *harvest)
{
    if (!harvest->entries)
        return;

    struct reading *unwanted = xcalloc(1, sizeof(*unwanted));
    harvest_move(harvest, unwanted);
    readings_free(unwanted);
}
