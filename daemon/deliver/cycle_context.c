#include "deliver/cycle_context.h"

#include "common/log.h"

void cycle_end(struct cycle *cycle, bool committed)
{
    for (size_t i = 0; committed && i < cycle->notes.count; i++)
        log_info("%s", cycle->notes.items[i]);
    for (size_t i = 0; committed && i < cycle->warnings.count; i++)
        log_warning("%s", cycle->warnings.items[i]);
    for (size_t i = 0; committed && i < cycle->errors.count; i++)
        log_error("%s", cycle->errors.items[i]);
    strings_free(&cycle->notes);
    strings_free(&cycle->warnings);
    strings_free(&cycle->errors);
    strings_free(&cycle->texts);
}
