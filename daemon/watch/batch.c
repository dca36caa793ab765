#include "watch/batch.h"

#include <utlist.h>

void readings_free(struct reading *list)
{
    struct reading *reading;
    struct reading *next;

    DL_FOREACH_SAFE (list, reading, next) {
        for (size_t i = 0; i < reading->entry_count; i++) {
            free(reading->entries[i].text);
            free(reading->entries[i].repeats);
        }
        free(reading->entries);
        free(reading->problem);
        free(reading->path);
        free(reading);
    }
}
