#include "daemon/watch/batch.h"

#include <malloc.h>
#include <utlist.h>

struct batch *batch_create(enum batch_kind kind, const char *path)
{
    struct batch *batch = xcalloc(1, sizeof(*batch));

    *batch = (struct batch){kind, xstrdup(path), .bytes = sizeof(*batch)};
    batch->prev = batch; /* a list of one */
    return batch;
}

void batch_add(struct batch *batch, const struct snapshot *snapshot, bool repeated)
{
    struct batch_entry *entry;

    if (repeated && batch->entry_count > 0) {
        entry = &batch->entries[batch->entry_count - 1];
        entry->repeats = array_grow(entry->repeats, entry->repeat_count, sizeof(struct sample));
        entry->repeats[entry->repeat_count++] = snapshot->sample;
        batch->bytes += sizeof(struct sample);
    } else {
        batch->entries = array_grow(batch->entries, batch->entry_count, sizeof(*entry));
        entry = &batch->entries[batch->entry_count++];
        entry->snapshot = *snapshot;
        entry->text = fields_own_text(&snapshot_fields, &entry->snapshot);
        batch->bytes += sizeof(*entry) + malloc_usable_size(entry->text);
    }
}

void batches_free(struct batch *list)
{
    struct batch *batch;
    struct batch *next;

    DL_FOREACH_SAFE (list, batch, next) {
        for (size_t i = 0; i < batch->entry_count; i++) {
            free(batch->entries[i].text);
            free(batch->entries[i].repeats);
        }
        free(batch->entries);
        free(batch->problem);
        free(batch->path);
        free(batch);
    }
}
