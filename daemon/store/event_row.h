/* event_row.h - reading events, for the files of this folder only. */
#pragma once

#include "model/event.h"
#include "store/sql.h"

#define EVENT_COLUMNS "kind, {event}, {snapshot}, {job}"

/* From a row that starts with EVENT_COLUMNS. Returns the column after them.
 * The event's text lives until the next step. */
int event_from_row(sqlite3_stmt *rows, struct event *event);
