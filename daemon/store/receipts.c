/* A line of the file is an event's id in hexadecimal, its observed_at and a destination's name,
 * with spaces between them. */
#include "daemon/store/receipts.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/files.h"
#include "daemon/store/messages.h"
#include "daemon/store/sql.h"

enum {
    /* A full file, of some 400,000 receipts, takes the place of the one before it. */
    FULL_FILE_BYTES = 16 * 1024 * 1024
};

static void append(const char *directory, const char *lines)
{
    char *path = xasprintf("%s/" RECEIPTS_NAME, directory);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, files_private_mode(path));

    if (fd >= 0 && dprintf(fd, "%s", lines) > 0 && lseek(fd, 0, SEEK_CUR) >= FULL_FILE_BYTES) {
        char *old_path = xasprintf("%s/" OLD_RECEIPTS_NAME, directory);

        rename(path, old_path);
        free(old_path);
    }
    close_quietly(fd);
    free(path);
}

/* What a fallback has accepted is settled for the destination that passed it on, too. */
void receipts_write(struct store *store, int64_t message)
{
    char *lines = sql_one_text(
        store,
        "SELECT group_concat(printf('%s %d %s', hex(events.id), observed_at, settled.destination)"
        " || char(10), '')"
        " FROM delivery_groups g CROSS JOIN deliveries sent ON sent.group_id = g.id"
        " CROSS JOIN events ON seq = sent.event"
        " CROSS JOIN deliveries settled ON settled.event = sent.event"
        " WHERE g.message = ?1 AND (settled.destination = sent.destination"
        " OR sent.passed_on IS NOT NULL AND ?2 = (SELECT state FROM delivery_groups earlier"
        " CROSS JOIN messages m ON m.id = earlier.message WHERE earlier.id = settled.group_id))",
        ARGS(NUMBER(message), NUMBER(MESSAGE_PASSED_ON)));

    if (lines)
        append(store->directory, lines);
    free(lines);
}

void receipts_create_table(struct store *store)
{
    sql_script(store, "CREATE TABLE IF NOT EXISTS receipts (id BLOB,"
                      " destination TEXT COLLATE NOCASE, observed_at INT,"
                      " PRIMARY KEY (id, destination)) WITHOUT ROWID");
}

/* Returns false for a line that a crash has cut or garbled. */
static bool add_line(struct store *store, char *line)
{
    char *rest = line;
    const char *hex = strsep(&rest, " ");
    const char *time = strsep(&rest, " ");
    const char *destination = strsep(&rest, "\n");

    if (!rest || !destination[0])
        return false;

    long length = 0;
    unsigned char *bytes = OPENSSL_hexstr2buf(hex, &length);
    bool is_whole = bytes && length == HASH128_SIZE;

    if (is_whole)
        receipts_add(store, (const struct hash128 *)bytes, destination, span_number(span_of(time)));
    OPENSSL_free(bytes);
    return is_whole;
}

static bool read_file(struct store *store, const char *directory, const char *name)
{
    char *path = xasprintf("%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size = 0;
    bool has_any = false;

    while (file && getline(&line, &size, file) > 0)
        has_any |= add_line(store, line);
    if (file)
        fclose(file);
    free(line);
    free(path);
    return has_any;
}

bool receipts_read_files(struct store *store, const char *directory)
{
    bool has_old = read_file(store, directory, OLD_RECEIPTS_NAME);

    return read_file(store, directory, RECEIPTS_NAME) || has_old;
}

void receipts_add(struct store *store, const struct hash128 *id, const char *destination,
                  int64_t observed_at)
{
    sql_run(store, "INSERT OR IGNORE INTO receipts VALUES (?, ?, ?)",
            ARGS(BYTES(id, sizeof(*id)), TEXT(destination), NUMBER(observed_at)));
    store->known.has_no_receipts = false;
}

/* Only a restored state has any. */
static bool has_none(struct store *store)
{
    if (!store->known.has_no_receipts)
        store->known.has_no_receipts = sql_one_number(store, "SELECT 1 FROM receipts", NULL) != 1;
    return store->known.has_no_receipts;
}

int64_t receipts_observed_at(struct store *store, const struct hash128 *id)
{
    if (has_none(store))
        return UNKNOWN;
    return sql_one_number(store, "SELECT min(observed_at) FROM receipts WHERE id = ?",
                          ARGS(BYTES(id, sizeof(*id))));
}

bool receipts_name(struct store *store, const struct hash128 *id, const char *destination)
{
    if (has_none(store))
        return false;
    return sql_one_number(store, "SELECT 1 FROM receipts WHERE id = ? AND destination = ?",
                          ARGS(BYTES(id, sizeof(*id)), TEXT(destination))) == 1;
}

bool receipts_has(struct store *store, const struct hash128 *id, const char *destination)
{
    return receipts_name(store, id, destination) || receipts_name(store, id, EVERY_DESTINATION);
}
