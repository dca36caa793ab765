/* sql.h - running SQL, for the files of this folder only. See store.h for how failures stick. */
#pragma once

#include <sqlite3.h>

#include "common/base/map.h"
#include "common/base/string_list.h"
#include "common/base/struct_fields.h"
#include "common/model/event_kind.h"
#include "common/model/job.h"
#include "daemon/jobs/tracker.h"
#include "daemon/store/lock.h"
#include "daemon/store/store.h"

enum {
    STATE_FILE_COUNT = 5
};

/* The last event that was added. See packing_note_event. */
struct newest_event {
    struct seen_job *job; /* NULL if it is not known */
    int64_t sequence;
    bool is_whole; /* it has no base */
};

/* What the open transaction knows of the tables, so that it need not ask again for each job.
 * A zeroed one knows nothing. */
struct known_rows {
    struct newest_event newest_event;
    struct map routing_notes; /* those that were saved, by id and day */
    bool has_no_held_events;
    bool has_no_receipts;
    bool has_tally; /* the last that was read or written */
    struct hash128 tally_key;
    struct detector_state tally;
};

struct store {
    sqlite3 *db;
    char *directory;
    char *path;
    struct state_lock lock;
    int64_t inodes[STATE_FILE_COUNT]; /* as the daemon opened them; see open.c */
    struct map statements;            /* sqlite3_stmt *, by the address of their text */
    int wal_pages;                    /* not yet copied into the database */
    bool wal_is_held;
    bool failed;
    bool io_failed; /* since the connection was made */
    bool damaged;
    struct error failure;
    int64_t uncounted[EVENT_KIND_COUNT]; /* see events_save_counts */
    struct map uncounted_ends;           /* see end_counts.c */
    struct map uncounted_ranges;         /* their events' sequences */
    struct known_rows known;
};

/* A value for the statement's next "?". UNKNOWN and NULL are stored as NULL, and read back so. */
struct sql_value {
    enum {
        VALUE_END,
        VALUE_TEXT,
        VALUE_NUMBER,
        VALUE_BYTES,
        VALUE_OBJECT,  /* every field of a struct, in its table's order */
        VALUE_COLUMNS, /* no value: it only names a struct's columns, for a SELECT */
    } type;
    const void *pointer;
    int64_t number;
    const struct fields *fields;
};

#define TEXT(text) ((struct sql_value){.type = VALUE_TEXT, .pointer = (text)})
#define NUMBER(amount) ((struct sql_value){.type = VALUE_NUMBER, .number = (int64_t)(amount)})
#define BYTES(bytes, size)                                                                         \
    ((struct sql_value){.type = VALUE_BYTES, .pointer = (bytes), .number = (int64_t)(size)})
#define OBJECT(table, object)                                                                      \
    ((struct sql_value){.type = VALUE_OBJECT, .pointer = (object), .fields = (table)})
#define COLUMNS(table) ((struct sql_value){.type = VALUE_COLUMNS, .fields = (table)})
#define ARGS(...) ((const struct sql_value[]){__VA_ARGS__, {.type = VALUE_END}})

/* `sql` must be a string literal: it is prepared once, and found again by its address.
 * In it, {name} stands for the columns of the OBJECT or COLUMNS in `args` that has that name, and
 * {?name} for as many "?". `args` may be NULL, and must outlive the rows.
 * Step with sql_row to the end, or call sql_done. */
sqlite3_stmt *sql_query(struct store *store, const char *sql, const struct sql_value *args);
bool sql_row(struct store *store, sqlite3_stmt *rows);
void sql_done(sqlite3_stmt *rows);

/* Runs a statement that gives no rows, and returns how many it changed. */
int64_t sql_run(struct store *store, const char *sql, const struct sql_value *args);
/* The first column of the first row: UNKNOWN or NULL if there is none. The caller frees text. */
int64_t sql_one_number(struct store *store, const char *sql, const struct sql_value *args);
char *sql_one_text(struct store *store, const char *sql, const struct sql_value *args);
/* The first column of every row. */
struct strings sql_texts(struct store *store, const char *sql, const struct sql_value *args);
struct numbers sql_numbers(struct store *store, const char *sql, const struct sql_value *args);
/* Runs several statements, once. */
void sql_script(struct store *store, const char *sql);

/* Columns of the current row. Text lives until the next step. */
int64_t sql_number(sqlite3_stmt *rows, int column);
const char *sql_text(sqlite3_stmt *rows, int column);
/* Fills in a struct from `column` on, and returns the column after it. */
int sql_object(sqlite3_stmt *rows, int column, const struct fields *fields, void *object);
/* Steps to the next row, and fills in a struct whose text goes into `texts`. False at the end. */
bool sql_next_object(struct store *store, sqlite3_stmt *rows, const struct fields *fields,
                     void *object, struct strings *texts);
/* The same for the first row of a query. The first of `args` is the struct's COLUMNS. */
bool sql_one_object(struct store *store, const char *sql, const struct sql_value *args,
                    void *object, struct strings *texts);

/* Notes SQLite's last error as the store's failure. errno must have been 0 before that call. */
void sql_fail(struct store *store);
/* Makes it the store's failure that the database is damaged. */
void sql_note_damage(struct store *store, const char *cause);
/* Empties store->known. Call it when rows that it tells of may have been deleted or rolled back. */
void sql_forget_rows(struct store *store);
/* Closes the connection, if there is one. */
void sql_disconnect(struct store *store);
