#include "store/health.h"

#include "store/sql.h"

#define MEMBER(name, type) FIELD(struct watch_report, name, FIELD_##type)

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

int64_t episodes_started_ms(struct store *store, const char *subject, enum event_kind kind)
{
    return db_one_number(store, "SELECT started_ms FROM episodes WHERE subject = ? AND kind = ?",
                         ARGS(TEXT(subject), NUMBER(kind)));
}

void episodes_open(struct store *store, const char *subject, enum event_kind kind, int64_t now_ms)
{
    db_run(store, "REPLACE INTO episodes VALUES (?, ?, ?)",
           ARGS(TEXT(subject), NUMBER(kind), NUMBER(now_ms)));
}

void episodes_close(struct store *store, const char *subject, enum event_kind kind)
{
    db_run(store, "DELETE FROM episodes WHERE subject = ? AND kind = ?",
           ARGS(TEXT(subject), NUMBER(kind)));
}

void episodes_close_unwatched(struct store *store)
{
    db_run(store,
           "DELETE FROM episodes WHERE kind != ? AND subject NOT IN (SELECT name FROM watches)",
           ARGS(NUMBER(EVENT_DESTINATION_BLOCKED)));
}

void watches_clear(struct store *store)
{
    db_run(store, "DELETE FROM watches", NULL);
}

void watches_add(struct store *store, const struct watch_report *report)
{
    db_run(store, "INSERT INTO watches ({watch}) VALUES ({?watch})",
           ARGS(OBJECT(&watch_fields, report)));
}

void mutes_replace(struct store *store, const struct settings *settings)
{
    db_run(store, "DELETE FROM mutes", NULL);
    for (size_t i = 0; i < settings->mute_count; i++)
        db_run(store, "INSERT INTO mutes VALUES (?, ?)",
               ARGS(TEXT(settings->mutes[i].name), NUMBER(settings->mutes[i].until)));
}

void counters_add(struct store *store, const char *name, const char *label, int64_t amount)
{
    if (amount > 0)
        db_run(store,
               "INSERT INTO counters VALUES (?1, ?2, ?3)"
               " ON CONFLICT (name, label) DO UPDATE SET value = value + ?3",
               ARGS(TEXT(name), TEXT(label), NUMBER(amount)));
}

int64_t counters_get(struct store *store, const char *name, const char *label)
{
    int64_t value = db_one_number(store, "SELECT value FROM counters WHERE name = ? AND label = ?",
                                  ARGS(TEXT(name), TEXT(label)));

    return MAX(value, 0);
}
