#include "daemon/store/dependencies.h"

#include "common/model/dependency.h"
#include "daemon/store/sql.h"

void dependencies_note(struct store *store, const char *cluster, const struct snapshot *child)
{
    struct span list = span_of(child->dependency);

    for (struct condition condition = {0}; dependency_take(&list, &condition);)
        sql_run(store, "INSERT OR IGNORE INTO dependencies VALUES (?, ?, ?)",
                ARGS(TEXT(cluster), TEXT(condition.job_id.text), TEXT(child->job_id)));
}

struct strings dependencies_children(struct store *store, const char *cluster, const char *parent,
                                     int64_t limit)
{
    return sql_texts(store,
                     "SELECT child FROM dependencies WHERE cluster = ? AND parent = ? ORDER BY 0 + "
                     "child LIMIT ?",
                     ARGS(TEXT(cluster), TEXT(parent), NUMBER(limit)));
}

void dependencies_prune(struct store *store)
{
    sql_run(store,
            "DELETE FROM dependencies WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE job_id = child"
            " AND jobs.cluster = dependencies.cluster AND dependency IS NOT NULL)",
            NULL);
}
