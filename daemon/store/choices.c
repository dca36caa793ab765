#include "daemon/store/choices.h"

#include "daemon/store/sql.h"

struct owner_choice choices_load(struct store *store, const char *login, struct strings *texts)
{
    const struct sql_value *args = ARGS(TEXT(login));
    sqlite3_stmt *rows = sql_query(
        store, "SELECT off_until, nullif(via, ''), events FROM choices WHERE login = ?", args);
    struct owner_choice choice = {0};

    while (sql_row(store, rows))
        choice = (struct owner_choice){sql_number(rows, 0),
                                       strings_take(texts, xstrdup(sql_text(rows, 1))),
                                       sql_number(rows, 2)};
    return choice;
}

void choices_save(struct store *store, const char *login, const struct owner_choice *choice)
{
    sql_run(
        store, "REPLACE INTO choices VALUES (?, ?, ?, ?)",
        ARGS(TEXT(login), NUMBER(choice->off_until), TEXT(choice->via), NUMBER(choice->events)));
}

void awaited_add(struct store *store, const char *login, const char *label, int64_t now)
{
    sql_run(store, "REPLACE INTO awaited VALUES (?, ?, ?)",
            ARGS(TEXT(login), TEXT(label), NUMBER(now)));
}

bool awaited_take(struct store *store, const char *login, const char *label)
{
    return sql_run(store, "DELETE FROM awaited WHERE login = ? AND label = ?",
                   ARGS(TEXT(login), TEXT(label))) > 0;
}

struct strings awaited_labels(struct store *store, const char *login)
{
    return sql_texts(store, "SELECT label FROM awaited WHERE login = ? ORDER BY asked_at, label",
                     ARGS(TEXT(login)));
}
