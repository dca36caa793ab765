#include "daemon/deliver/group_lookups.h"

#include <stdatomic.h>

#include "common/base/logins.h"
#include "common/base/map.h"
#include "common/base/units.h"

#define KNOWN_FOR_MS MINUTE_MS
#define OVERDUE_AFTER_MS (2 * SECOND_MS)
#define RETRY_AFTER_MS (5 * SECOND_MS)

enum {
    MAX_THREADS = 32
};

/* Its thread and the loop own it together, and the last to let go frees it. */
struct lookup {
    char *login;
    struct waker waker;
    struct strings names;
    bool failed;
    atomic_bool finished;
    atomic_bool unwanted;
};

struct owner {
    struct lookup *lookup; /* under way, or NULL */
    struct strings names;
    bool has_names;
    int64_t known_until_ms;
    int64_t wanted_ms; /* since when; 0 while they are known */
    int64_t retry_ms;
};

struct group_lookups {
    struct map owners;
    struct waker waker;
};

/* Held to set either flag. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int threads;

static void let_go(struct lookup *lookup, atomic_bool *flag)
{
    pthread_mutex_lock(&lock);
    *flag = true;

    bool is_last = lookup->finished && lookup->unwanted;

    if (!lookup->unwanted)
        lookup->waker.wake(lookup->waker.context);
    pthread_mutex_unlock(&lock);
    if (!is_last)
        return;
    strings_free(&lookup->names);
    free(lookup->login);
    free(lookup);
}

static void *thread_main(void *context)
{
    struct lookup *lookup = context;

    pthread_detach(pthread_self());
    lookup->failed = login_groups(lookup->login, &lookup->names) < 0;
    threads--;
    let_go(lookup, &lookup->finished);
    return NULL;
}

static struct lookup *start(const char *login, struct waker waker)
{
    struct lookup *lookup = xcalloc(1, sizeof(*lookup));

    *lookup = (struct lookup){xstrdup(login), .waker = waker};
    threads++;
    if (thread_start(&(pthread_t){0}, thread_main, lookup) != 0) {
        threads--;
        lookup->failed = true;
        lookup->finished = true;
    }
    return lookup;
}

static void finish(struct owner *owner, int64_t now_ms)
{
    if (owner->lookup->failed) {
        owner->retry_ms = now_ms + RETRY_AFTER_MS;
    } else {
        strings_free(&owner->names);
        owner->names = strings_copy(&owner->lookup->names);
        owner->has_names = true;
        owner->known_until_ms = now_ms + KNOWN_FOR_MS;
        owner->wanted_ms = 0;
    }
    let_go(owner->lookup, &owner->lookup->unwanted);
    owner->lookup = NULL;
}

struct owner_groups group_lookups_find(struct group_lookups *lookups, const char *login,
                                       int64_t now_ms)
{
    struct owner *owner = map_get(&lookups->owners, span_of(login), sizeof(*owner));

    if (owner->lookup && owner->lookup->finished)
        finish(owner, now_ms);
    if (now_ms < owner->known_until_ms)
        return (struct owner_groups){GROUPS_KNOWN, &owner->names};
    owner->wanted_ms = owner->wanted_ms ? owner->wanted_ms : now_ms;
    if (!owner->lookup && now_ms >= owner->retry_ms && threads < MAX_THREADS)
        owner->lookup = start(login, lookups->waker);
    return (struct owner_groups){now_ms - owner->wanted_ms < OVERDUE_AFTER_MS ? GROUPS_COMING
                                                                              : GROUPS_OVERDUE,
                                 owner->has_names ? &owner->names : NULL};
}

struct group_lookups *group_lookups_create(struct waker waker)
{
    struct group_lookups *lookups = xcalloc(1, sizeof(*lookups));

    lookups->waker = waker;
    return lookups;
}

void group_lookups_expire(struct group_lookups *lookups)
{
    MAP_EACH (struct owner, owner, &lookups->owners)
        owner->known_until_ms = owner->retry_ms = 0;
}

void group_lookups_destroy(struct group_lookups *lookups)
{
    if (!lookups)
        return;
    MAP_EACH (struct owner, owner, &lookups->owners) {
        if (owner->lookup)
            let_go(owner->lookup, &owner->lookup->unwanted);
        strings_free(&owner->names);
    }
    map_free(&lookups->owners);
    free(lookups);
}
