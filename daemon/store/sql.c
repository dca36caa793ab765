#include "daemon/store/sql.h"

#include <errno.h>

#include "common/base/buffer.h"
#include "common/base/units.h"

/* True if that errno can explain SQLite's error: SQLite also makes calls that are expected to fail.
 */
static bool can_be_cause(int code, int system_code)
{
    static const int causes[] = {EIO,    ENOSPC, EDQUOT, EFBIG,  EROFS,  ESTALE,  ENOLCK,
                                 EACCES, EPERM,  EMFILE, ENFILE, ENOMEM, ENOTCONN};

    for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
        if (system_code == causes[i])
            return code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
    return code == SQLITE_CANTOPEN && (system_code == ENOENT || system_code == EISDIR);
}

void sql_fail(struct store *store)
{
    int system_code = errno; /* sqlite3_system_errno is not set by a commit, and is never cleared */
    int code = sqlite3_errcode(store->db) & 0xFF;
    bool from_system = can_be_cause(code, system_code);

    if (store->failed)
        return;
    store->failed = true;
    store->io_failed |= code == SQLITE_IOERR || code == SQLITE_PROTOCOL;
    store->damaged = store->damaged || code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    error_set(&store->failure, "%s%s%s", sqlite3_errmsg(store->db), from_system ? ": " : "",
              from_system ? strerror(system_code) : "");
}

void sql_note_damage(struct store *store, const char *cause)
{
    store->failed = store->damaged = true;
    error_set(&store->failure, "%s", cause);
}

/* Writes out one {name} or {?name}, and returns what follows it. */
static const char *expand_columns(const char *brace, const struct sql_value *args,
                                  struct buffer *out)
{
    bool marks = brace[1] == '?';
    struct span name = {brace + 1 + marks, strchr(brace, '}')};

    if (!args)
        abort();
    while (!args->fields || !span_is(name, args->fields->name))
        if (args++->type == VALUE_END)
            abort();
    for (size_t i = 0; i < args->fields->count; i++)
        buffer_printf(out, "%s%s", i ? "," : "",
                      marks ? "?" : label_printf("`%s`", args->fields->items[i].name).text);
    return name.end + 1;
}

static sqlite3_stmt *prepare(struct store *store, const char *sql, const struct sql_value *args)
{
    sqlite3_stmt **prepared = map_get(&store->statements, MAP_KEY(sql), sizeof(sqlite3_stmt *));
    struct buffer expanded = {0};

    if (*prepared)
        return *prepared;

    for (const char *at = sql; *at;) {
        const char *brace = strchrnul(at, '{');

        buffer_append(&expanded, at, (size_t)(brace - at));
        at = *brace ? expand_columns(brace, args, &expanded) : brace;
    }
    errno = 0;
    if (sqlite3_prepare_v3(store->db, buffer_text(&expanded), -1, SQLITE_PREPARE_PERSISTENT,
                           prepared, NULL) != SQLITE_OK)
        sql_fail(store);
    buffer_free(&expanded);
    return *prepared;
}

void sql_forget_rows(struct store *store)
{
    seen_job_destroy(store->known.newest_event.job);
    map_free(&store->known.routing_notes);
    store->known = (struct known_rows){0};
}

void sql_disconnect(struct store *store)
{
    sql_forget_rows(store);
    MAP_EACH (sqlite3_stmt *, prepared, &store->statements)
        sqlite3_finalize(*prepared);
    map_free(&store->statements);
    sqlite3_close(store->db);
    store->db = NULL;
}

/* What is left unbound is NULL. */
static int bind_value(sqlite3_stmt *statement, int index, struct sql_value value)
{
    if (value.type == VALUE_TEXT)
        return value.pointer ? sqlite3_bind_text(statement, index, value.pointer, -1, SQLITE_STATIC)
                             : SQLITE_OK;
    if (value.type == VALUE_BYTES)
        return sqlite3_bind_blob(statement, index, value.pointer, (int)value.number, SQLITE_STATIC);
    return value.number == UNKNOWN ? SQLITE_OK : sqlite3_bind_int64(statement, index, value.number);
}

static struct sql_value field_value(const struct field *field, const void *object)
{
    const void *member = field_in(field, object);

    switch (field->type) {
    case FIELD_TEXT:
        return TEXT(*(const char *const *)member);
    case FIELD_NUMBER:
        return NUMBER(*(const int64_t *)member);
    case FIELD_CHARS:
        return TEXT(member);
    case FIELD_BYTES:
        break;
    }
    return BYTES(member, field->size);
}

sqlite3_stmt *sql_query(struct store *store, const char *sql, const struct sql_value *args)
{
    sqlite3_stmt *statement = store->failed ? NULL : prepare(store, sql, args);
    int problems = statement ? sqlite3_clear_bindings(statement) : SQLITE_OK;
    int index = 1;

    for (; statement && args && args->type != VALUE_END; args++) {
        if (!args->fields)
            problems |= bind_value(statement, index++, *args);
        else
            for (size_t i = 0; args->type == VALUE_OBJECT && i < args->fields->count; i++)
                problems |= bind_value(statement, index++,
                                       field_value(&args->fields->items[i], args->pointer));
    }
    if (problems != SQLITE_OK)
        sql_fail(store);
    return statement;
}

bool sql_row(struct store *store, sqlite3_stmt *rows)
{
    errno = 0;

    int result = rows && !store->failed ? sqlite3_step(rows) : SQLITE_DONE;

    if (result == SQLITE_ROW)
        return true;
    if (result != SQLITE_DONE)
        sql_fail(store);
    sql_done(rows);
    return false;
}

void sql_done(sqlite3_stmt *rows)
{
    sqlite3_reset(rows);
}

int64_t sql_run(struct store *store, const char *sql, const struct sql_value *args)
{
    sqlite3_stmt *rows = sql_query(store, sql, args);

    while (sql_row(store, rows))
        continue;
    return store->failed ? 0 : sqlite3_changes(store->db);
}

int64_t sql_one_number(struct store *store, const char *sql, const struct sql_value *args)
{
    sqlite3_stmt *rows = sql_query(store, sql, args);
    int64_t number = sql_row(store, rows) ? sql_number(rows, 0) : UNKNOWN;

    sql_done(rows);
    return number;
}

char *sql_one_text(struct store *store, const char *sql, const struct sql_value *args)
{
    sqlite3_stmt *rows = sql_query(store, sql, args);
    char *text = sql_row(store, rows) ? xstrdup(sql_text(rows, 0)) : NULL;

    sql_done(rows);
    return text;
}

bool sql_next_object(struct store *store, sqlite3_stmt *rows, const struct fields *fields,
                     void *object, struct strings *texts)
{
    if (!sql_row(store, rows))
        return false;
    sql_object(rows, 0, fields, object);
    strings_take(texts, fields_own_text(fields, object));
    return true;
}

bool sql_one_object(struct store *store, const char *sql, const struct sql_value *args,
                    void *object, struct strings *texts)
{
    sqlite3_stmt *rows = sql_query(store, sql, args);
    bool found = sql_next_object(store, rows, args->fields, object, texts);

    sql_done(rows);
    return found;
}

struct strings sql_texts(struct store *store, const char *sql, const struct sql_value *args)
{
    struct strings texts = {0};

    for (sqlite3_stmt *rows = sql_query(store, sql, args); sql_row(store, rows);)
        strings_add(&texts, sql_text(rows, 0));
    return texts;
}

struct numbers sql_numbers(struct store *store, const char *sql, const struct sql_value *args)
{
    struct numbers numbers = {0};

    for (sqlite3_stmt *rows = sql_query(store, sql, args); sql_row(store, rows);)
        numbers_add(&numbers, sql_number(rows, 0));
    return numbers;
}

void sql_script(struct store *store, const char *sql)
{
    errno = 0;
    if (!store->failed && sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        sql_fail(store);
}

int64_t sql_number(sqlite3_stmt *rows, int column)
{
    int64_t number = sqlite3_column_int64(rows, column);

    return number == 0 && sqlite3_column_type(rows, column) == SQLITE_NULL ? UNKNOWN : number;
}

const char *sql_text(sqlite3_stmt *rows, int column)
{
    return (const char *)sqlite3_column_text(rows, column);
}

int sql_object(sqlite3_stmt *rows, int column, const struct fields *fields, void *object)
{
    for (size_t i = 0; i < fields->count; i++, column++) {
        const struct field *field = &fields->items[i];
        void *member = field_in(field, object);

        if (field->type == FIELD_NUMBER) {
            *(int64_t *)member = sql_number(rows, column);
        } else if (field->type == FIELD_TEXT) {
            *(const char **)member = sql_text(rows, column);
        } else {
            const void *bytes = sqlite3_column_blob(rows, column);
            size_t length = (size_t)sqlite3_column_bytes(rows, column);
            size_t room = field->size - (field->type == FIELD_CHARS);

            memset(member, 0, field->size);
            if (bytes)
                memcpy(member, bytes, MIN(length, room));
        }
    }
    return column;
}

int store_check(struct store *store, struct error *err)
{
    sql_forget_rows(store);
    if (!store->failed)
        return 0;
    store->failed = false;
    if (store->damaged)
        return error_set(err,
                         "%s: the database is damaged (%s). It is kept as it is; to recover, see "
                         "\"A damaged database\" in the manual",
                         store->path, store->failure.text);
    return error_set(err, "%s: %s", store->path, store->failure.text);
}

bool store_is_damaged(const struct store *store)
{
    return store->damaged;
}

int64_t store_changes(const struct store *store)
{
    return sqlite3_total_changes(store->db);
}

void store_begin(struct store *store)
{
    sql_run(store, "BEGIN IMMEDIATE", NULL);
}

int store_commit(struct store *store, struct error *err)
{
    sql_run(store, "COMMIT", NULL);
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return store_check(store, err);
}

void store_interrupt(struct store *store)
{
    sqlite3_interrupt(store->db);
}
