/* A released step never changes. A new column needs only its field, marked with the next format's
 * number; for any other change, add a file to formats/ and a step to `steps`.
 * Times named *_ms are on the daemon's queue clock (engine/queue_clock.h); the others are Unix
 * seconds, or civil seconds where the struct that they come from says so. */
#include "daemon/store/schema.h"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/units.h"
#include "common/model/event.h"
#include "daemon/store/cursors.h"
#include "daemon/store/destinations.h"
#include "daemon/store/format_3.h"
#include "daemon/store/packing.h"
#include "daemon/store/sql.h"
#include "daemon/store/watches.h"

enum {
    APPLICATION_ID = 0x4A484C44, /* "JHLD" */
    APPLICATION_ID_OFFSET = 68,
};

/* The assembler takes in formats/NAME.sql as the text sql_NAME. */
#define EMBED(name)                                                                                \
    __asm__(".pushsection .rodata\n"                                                               \
            "sql_" #name ": .incbin \"" FORMATS_DIR "/" #name ".sql\"\n"                           \
            ".byte 0\n"                                                                            \
            ".popsection\n");                                                                      \
    extern const char sql_##name[] __attribute__((visibility("hidden")))

EMBED(2);
EMBED(3);
EMBED(3_tables);
EMBED(3_mend);
EMBED(3_deliveries);

enum {
    FORMAT_OF_NEW = 3 /* that of sql_3 */
};

/* In order. A step is a script, or else a function. */
static const struct {
    int64_t format;
    const char *script;
    void (*run)(struct store *store);
} steps[] = {
    {2, .script = sql_2},      {3, .script = sql_3_tables},     {3, .script = sql_3},
    {3, .script = sql_3_mend}, {3, .script = sql_3_deliveries}, {3, .run = format_3_pack},
};

static const struct {
    const char *table;
    const struct fields *fields;
    bool is_packed; /* so a new field needs no column */
} columns[] = {
    {"events", &event_fields, false},
    {"events", &snapshot_fields, true},
    {"events", &job_fields, true},
    {"jobs", &snapshot_fields, true},
    {"progress", &job_fields, true},
    {"cursors", &cursor_fields, false},
    {"destinations", &destination_fields, false},
    {"watches", &watch_fields, false},
};

static int64_t current_version(void)
{
    int64_t version = steps[ARRAY_SIZE(steps) - 1].format;

    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        for (size_t j = 0; j < columns[i].fields->count; j++)
            version = MAX(version, columns[i].fields->items[j].format);
    return version;
}

static const char *column_type(const struct field *field)
{
    if (field->type == FIELD_NUMBER)
        return "INT";
    return field->type == FIELD_BYTES ? "BLOB" : "TEXT";
}

static void add_columns(struct store *store, const char *table, const struct fields *fields,
                        int64_t version)
{
    for (const struct field *field = fields->items; field < fields->items + fields->count;
         field++) {
        char *sql =
            xasprintf("ALTER TABLE %s ADD COLUMN `%s` %s", table, field->name, column_type(field));

        if (field->format == version)
            sql_script(store, sql);
        free(sql);
    }
}

/* The columns come first, so that a step can fill them. */
static void upgrade_to(struct store *store, int64_t version)
{
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        if (!columns[i].is_packed || version <= LAST_FORMAT_WITH_COLUMNS)
            add_columns(store, columns[i].table, columns[i].fields, version);
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
        if (steps[i].format == version && steps[i].script)
            sql_script(store, steps[i].script);
        else if (steps[i].format == version)
            steps[i].run(store);
    }
}

bool schema_file_is_ours(const char *path)
{
    uint32_t id = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && pread(fd, &id, sizeof(id), APPLICATION_ID_OFFSET) == sizeof(id);

    close_quietly(fd);
    return is_read && be32toh(id) == APPLICATION_ID;
}

int64_t schema_version(struct store *store)
{
    return sql_one_number(store, "PRAGMA user_version", NULL);
}

int schema_check(struct store *store, struct error *err)
{
    int64_t version = schema_version(store);
    int64_t application = sql_one_number(store, "PRAGMA application_id", NULL);
    int64_t objects = sql_one_number(store, "SELECT count(*) FROM sqlite_master", NULL);

    if (store_check(store, err) < 0)
        return -1;
    if (version > current_version())
        return error_set(err,
                         "%s: written by a newer jobherald (format version %lld; this one knows "
                         "%lld). It is untouched: upgrade jobherald to use it",
                         store->path, (long long)version, (long long)current_version());
    if (version < 0 || (objects > 0 && (application != APPLICATION_ID || version == 0)))
        return error_set(err, "%s: not a jobherald database. It is untouched", store->path);
    return 0;
}

bool schema_is_current(struct store *store)
{
    return schema_version(store) == current_version();
}

int schema_upgrade(struct store *store, struct error *err)
{
    if (schema_is_current(store))
        return 0;
    store_begin(store);

    int64_t version = schema_version(store);

    if (version <= 0) {
        sql_script(store, sql_3);
        version = FORMAT_OF_NEW;
    }
    while (version < current_version())
        upgrade_to(store, ++version);
    sql_script(store, label_printf("PRAGMA user_version = %lld", (long long)version).text);
    sql_script(store, label_printf("PRAGMA application_id = %d", APPLICATION_ID).text);
    return store_commit(store, err);
}
