#include "watch/batch_builder.h"

#include <inttypes.h>
#include <malloc.h>

#include "common/hash.h"
#include "model/slurm_state.h"

static void note_showing(struct batch_builder *builder, const struct snapshot *snapshot)
{
    enum state_class class = slurm_state_find(snapshot->state)->class;
    int64_t job = hash_text(snapshot->job_id);
    const int64_t parts[] = {job, snapshot->restarts, snapshot->submit_time,
                             hash_text(snapshot->state), hash_text(snapshot->reason)};
    int64_t showing = hash_bytes(parts, sizeof(parts)) | 1;
    bool same_listing = builder->job != UNKNOWN && job != builder->job &&
                        snapshot->sample.captured_at == builder->captured_at;

    builder->has_news |= showing != builder->showing;
    builder->showing = showing;
    builder->ended = class == STATE_ENDED && (builder->ended || !same_listing);
    builder->running = class == STATE_RUNNING;
    builder->job = job;
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct batch_builder *builder = context;
    struct batch_entry *entry;

    if (repeated && builder->count > 0) {
        entry = &builder->entries[builder->count - 1];
        entry->repeats = array_grow(entry->repeats, entry->repeat_count, sizeof(struct sample));
        entry->repeats[entry->repeat_count++] = snapshot->sample;
        builder->bytes += sizeof(struct sample);
    } else {
        builder->entries = array_grow(builder->entries, builder->count, sizeof(*entry));
        entry = &builder->entries[builder->count++];
        entry->snapshot = *snapshot;
        entry->text = fields_own_text(&snapshot_fields, &entry->snapshot);
        builder->bytes += sizeof(*entry) + malloc_usable_size(entry->text);
        note_showing(builder, snapshot);
    }
    builder->captured_at = snapshot->sample.captured_at;
}

static void problem_cb(void *context, int64_t line, const char *cause)
{
    struct batch_builder *builder = context;

    if (builder->problem[0])
        return;
    builder->problem_line = line;
    snprintf(builder->problem, sizeof(builder->problem), "line %" PRId64 ": %s", line, cause);
}

struct parser_sink batch_builder_begin(struct batch_builder *builder, int64_t showing, bool ended)
{
    batch_builder_free(builder);
    *builder = (struct batch_builder){.showing = showing, .ended = ended, .job = UNKNOWN};
    return (struct parser_sink){snapshot_cb, problem_cb, builder};
}

void batch_builder_move(struct batch_builder *builder, struct batch *batch)
{
    batch->entries = builder->entries;
    batch->entry_count = builder->count;
    builder->entries = NULL;
    builder->count = 0;
    builder->bytes = 0;
    builder->has_news = false;
}

void batch_builder_free(struct batch_builder *builder)
{
    if (!builder->entries)
        return;

    struct batch *unwanted = xcalloc(1, sizeof(*unwanted));
    batch_builder_move(builder, unwanted);
    batches_free(unwanted);
}
