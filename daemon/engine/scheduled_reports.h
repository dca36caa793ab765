/* scheduled_reports.h - sends each destination that asks for it the report, once a day or once a
 * week. */
#pragma once

#include "deliver/current_cycle.h"

/* The first report goes at the first report_at after it was asked for. After a downtime, only the
 * latest that was missed goes. */
void scheduled_reports_send_due(struct cycle *cycle);
