#include "deliver/cycle_context.h"

#include "common/log.h"

void turn_end(struct turn *turn, bool committed)
{
    for (size_t i = 0; committed && i < turn->notes.count; i++)
        log_info("%s", turn->notes.items[i]);
    for (size_t i = 0; committed && i < turn->warnings.count; i++)
        log_warning("%s", turn->warnings.items[i]);
    for (size_t i = 0; committed && i < turn->errors.count; i++)
        log_error("%s", turn->errors.items[i]);
    strings_free(&turn->notes);
    strings_free(&turn->warnings);
    strings_free(&turn->errors);
}
