/* scheduled_reports.h - sends each destination that asks for it the report, once a day, a week or
 * a month. A report reads every event of its period, so a thread makes it, once for all who share
 * that period. */
#pragma once

#include "daemon/deliver/current_cycle.h"

/* A zeroed one is ready. All of it is private. */
struct report_maker {
    struct gathering *gathering; /* NULL unless reports are being made or handed out */
    int64_t failed_ms;
};

/* The first report goes at the first report_at after it was asked for. After a downtime, only the
 * latest that was missed goes. Call it on each tick. */
void scheduled_reports_send_due(struct report_maker *maker, struct cycle *cycle);
/* Ends the thread, and leaves the maker ready. Call it before the settings are destroyed. */
void scheduled_reports_stop(struct report_maker *maker);
