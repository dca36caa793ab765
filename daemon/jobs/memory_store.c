#include "jobs/memory_store.h"

#include <uthash.h>

/* An id is an entry with no numbers. */
struct entry {
    struct digest key;
    int64_t *numbers;
    size_t count;
    UT_hash_handle hh;
};

struct table {
    struct entry *entries;
};

static struct entry *find(const struct table *table, const struct digest *key)
{
    struct entry *entry;

    HASH_FIND(hh, table->entries, key, sizeof(*key), entry);
    return entry;
}

static struct entry *add(struct table *table, const struct digest *key)
{
    struct entry *entry = xcalloc(1, sizeof(*entry));

    entry->key = *key;
    HASH_ADD(hh, table->entries, key, sizeof(entry->key), entry);
    return entry;
}

static bool claim(void *table, const struct digest *id)
{
    if (find(table, id))
        return false;
    add(table, id);
    return true;
}

static void load(void *table, const struct digest *key, struct tally *tally)
{
    const struct entry *entry = find(table, key);

    tally->count = entry ? entry->count : 0;
    for (size_t i = 0; i < tally->count; i++)
        tally->numbers[i] = entry->numbers[i];
}

static void save(void *table, const struct digest *key, const struct tally *tally)
{
    struct entry *entry = find(table, key);

    entry = entry ? entry : add(table, key);
    entry->count = tally->count;
    entry->numbers = xrealloc(entry->numbers, tally->count * sizeof(int64_t));
    memcpy(entry->numbers, tally->numbers, tally->count * sizeof(int64_t));
}

struct ledger memory_ledger_create(void)
{
    return (struct ledger){claim, load, save, xcalloc(1, sizeof(struct table))};
}

void memory_ledger_destroy(const struct ledger *ledger)
{
    struct table *table = ledger->context;
    struct entry *entry = table->entries;

    HASH_CLEAR(hh, table->entries);
    while (entry) {
        struct entry *next = entry->hh.next;

        free(entry->numbers);
        free(entry);
        entry = next;
    }
    free(table);
}
