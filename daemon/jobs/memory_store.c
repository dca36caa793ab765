#include "jobs/memory_store.h"

#include <uthash.h>

/* An id is a row with no numbers. */
struct memory_row {
    struct hash128 key;
    int64_t *numbers;
    size_t count;
    UT_hash_handle hh;
};

struct memory_store {
    struct memory_row *rows;
};

static struct memory_row *find(const struct memory_store *memory, const struct hash128 *key)
{
    struct memory_row *row;

    HASH_FIND(hh, memory->rows, key, sizeof(*key), row);
    return row;
}

static struct memory_row *add(struct memory_store *memory, const struct hash128 *key)
{
    struct memory_row *row = xcalloc(1, sizeof(*row));

    row->key = *key;
    HASH_ADD(hh, memory->rows, key, sizeof(row->key), row);
    return row;
}

static bool claim(void *memory, const struct hash128 *id)
{
    if (find(memory, id))
        return false;
    add(memory, id);
    return true;
}

static void load(void *memory, const struct hash128 *key, struct tally *tally)
{
    const struct memory_row *row = find(memory, key);

    tally->count = row ? row->count : 0;
    for (size_t i = 0; i < tally->count; i++)
        tally->numbers[i] = row->numbers[i];
}

static void save(void *memory, const struct hash128 *key, const struct tally *tally)
{
    struct memory_row *row = find(memory, key);

    row = row ? row : add(memory, key);
    row->count = tally->count;
    row->numbers = xrealloc(row->numbers, tally->count * sizeof(int64_t));
    memcpy(row->numbers, tally->numbers, tally->count * sizeof(int64_t));
}

struct tracker_store memory_store_create(void)
{
    return (struct tracker_store){claim, load, save, xcalloc(1, sizeof(struct memory_store))};
}

void memory_store_destroy(const struct tracker_store *store)
{
    struct memory_store *memory = store->context;
    struct memory_row *row = memory->rows;

    HASH_CLEAR(hh, memory->rows);
    while (row) {
        struct memory_row *next = row->hh.next;

        free(row->numbers);
        free(row);
        row = next;
    }
    free(memory);
}
