/* event_row.h - reading events, for the files of this folder only. */
#pragma once

#include "common/model/event.h"
#include "daemon/store/sql.h"

#define EVENT_COLUMNS "seq, events.kind, detail, tasks, {event}, {snapshot}, {job}"
#define EVENT_TABLES COLUMNS(&event_fields), COLUMNS(&snapshot_fields), COLUMNS(&job_fields)

/* From a row that starts with EVENT_COLUMNS. Returns the column after them.
 * The event's text lives until the next step, or the next call. */
int event_from_row(struct store *store, sqlite3_stmt *rows, struct event *event);
