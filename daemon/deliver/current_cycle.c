#include "daemon/deliver/current_cycle.h"

void cycle_end(struct cycle *cycle, bool committed)
{
    for (int priority = LOG_INFO; priority >= LOG_ERR; priority--) {
        for (size_t i = 0; committed && i < cycle->log[priority].count; i++)
            log_line(priority, "%s", cycle->log[priority].items[i]);
        strings_free(&cycle->log[priority]);
    }
    strings_free(&cycle->texts);
}
