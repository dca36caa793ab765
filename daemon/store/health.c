#include "store/health.h"

#include "store/sql.h"

#define MEMBER(name, type) FIELD(struct watch_status, name, FIELD_##type)

static const struct field fields[] = {
    MEMBER(name, TEXT),
    MEMBER(directory, TEXT),
    MEMBER(source, NUMBER),
    MEMBER(inotify, NUMBER),
    MEMBER(poll_interval_ms, NUMBER),
    MEMBER(caught_up, NUMBER),
    MEMBER(files, NUMBER),
    MEMBER(unusable_files, NUMBER),
    MEMBER(unreadable_files, NUMBER),
    MEMBER(last_capture_at, NUMBER),
    MEMBER(stale, NUMBER),
    MEMBER(problem, TEXT),
};

const struct fields watch_fields = {fields, ARRAY_SIZE(fields)};

int64_t faults_started_ms(struct store *store, const char *subject, enum event_kind kind)
{
    return sql_one_number(store, "SELECT started_ms FROM episodes WHERE subject = ? AND kind = ?",
                          ARGS(TEXT(subject), NUMBER(kind)));
}

void faults_open(struct store *store, const char *subject, enum event_kind kind, int64_t now_ms)
{
    sql_run(store, "REPLACE INTO episodes VALUES (?, ?, ?)",
            ARGS(TEXT(subject), NUMBER(kind), NUMBER(now_ms)));
}

void faults_close(struct store *store, const char *subject, enum event_kind kind)
{
    sql_run(store, "DELETE FROM episodes WHERE subject = ? AND kind = ?",
            ARGS(TEXT(subject), NUMBER(kind)));
}

void faults_close_unwatched(struct store *store)
{
    sql_run(store,
            "DELETE FROM episodes WHERE kind != ? AND subject NOT IN (SELECT name FROM watches)",
            ARGS(NUMBER(EVENT_DESTINATION_BLOCKED)));
}

void watches_clear(struct store *store)
{
    sql_run(store, "DELETE FROM watches", NULL);
}

void watches_add(struct store *store, const struct watch_status *report)
{
    sql_run(store, "INSERT INTO watches ({watch}) VALUES ({?watch})",
            ARGS(OBJECT(&watch_fields, report)));
}

void mutes_replace(struct store *store, const struct settings *settings)
{
    sql_run(store, "DELETE FROM mutes", NULL);
    for (size_t i = 0; i < settings->mute_count; i++)
        sql_run(store, "INSERT INTO mutes VALUES (?, ?)",
                ARGS(TEXT(settings->mutes[i].name), NUMBER(settings->mutes[i].until)));
}

void counters_add(struct store *store, const char *name, const char *label, int64_t amount)
{
    if (amount > 0)
        sql_run(store,
                "INSERT INTO counters VALUES (?1, ?2, ?3)"
                " ON CONFLICT (name, label) DO UPDATE SET value = value + ?3",
                ARGS(TEXT(name), TEXT(label), NUMBER(amount)));
}

int64_t counters_get(struct store *store, const char *name, const char *label)
{
    int64_t value = sql_one_number(store, "SELECT value FROM counters WHERE name = ? AND label = ?",
                                   ARGS(TEXT(name), TEXT(label)));

    return MAX(value, 0);
}
