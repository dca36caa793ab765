#include "watch/batch.h"

#include <utlist.h>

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
