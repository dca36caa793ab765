#include "daemon/deliver/unix_groups.h"

#include "common/base/logins.h"
#include "common/base/map.h"
#include "common/base/units.h"

#define KNOWN_FOR_MS MINUTE_MS
#define OVERDUE_AFTER_MS (2 * SECOND_MS)
#define RETRY_AFTER_MS (5 * SECOND_MS)

enum {
    MAX_THREADS = 32
};

struct lookup {
    char *login;
    struct strings names;
    bool failed;
    struct errand errand;
};

struct owner {
    struct lookup *lookup; /* under way, or NULL */
    struct strings names;
    bool has_names;
    int64_t known_until_ms;
    int64_t wanted_ms; /* since when the names are waited for; 0 while they are known */
    int64_t retry_ms;
};

struct unix_groups {
    struct map owners;
    struct waker waker;
};

static atomic_int threads;

static void look_up_cb(void *context)
{
    struct lookup *lookup = context;

    lookup->failed = login_groups(lookup->login, &lookup->names) < 0;
    threads--;
}

static void destroy_cb(void *context)
{
    struct lookup *lookup = context;

    strings_free(&lookup->names);
    free(lookup->login);
    free(lookup);
}

static struct lookup *start(const char *login, struct waker waker)
{
    struct lookup *lookup = xcalloc(1, sizeof(*lookup));

    *lookup =
        (struct lookup){xstrdup(login), .errand = {look_up_cb, destroy_cb, lookup, .waker = waker}};
    threads++;
    if (errand_start(&lookup->errand) != 0) {
        threads--;
        lookup->failed = true;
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
    errand_abandon(&owner->lookup->errand);
    owner->lookup = NULL;
}

struct unix_membership unix_groups_find(struct unix_groups *lookups, const char *login,
                                        int64_t now_ms)
{
    struct owner *owner = map_get(&lookups->owners, span_of(login), sizeof(*owner));

    if (owner->lookup && owner->lookup->errand.finished)
        finish(owner, now_ms);
    if (now_ms < owner->known_until_ms)
        return (struct unix_membership){MEMBERSHIP_KNOWN, &owner->names};
    if (owner->wanted_ms == 0)
        owner->wanted_ms = now_ms;
    if (!owner->lookup && now_ms >= owner->retry_ms && threads < MAX_THREADS)
        owner->lookup = start(login, lookups->waker);

    struct unix_membership membership = {MEMBERSHIP_COMING,
                                         owner->has_names ? &owner->names : NULL};

    if (now_ms - owner->wanted_ms >= OVERDUE_AFTER_MS)
        membership.state = MEMBERSHIP_OVERDUE;
    return membership;
}

struct unix_groups *unix_groups_create(struct waker waker)
{
    struct unix_groups *lookups = xcalloc(1, sizeof(*lookups));

    lookups->waker = waker;
    return lookups;
}

void unix_groups_expire(struct unix_groups *lookups)
{
    MAP_EACH (struct owner, owner, &lookups->owners)
        owner->known_until_ms = owner->retry_ms = 0;
}

void unix_groups_destroy(struct unix_groups *lookups)
{
    if (!lookups)
        return;
    MAP_EACH (struct owner, owner, &lookups->owners) {
        if (owner->lookup)
            errand_abandon(&owner->lookup->errand);
        strings_free(&owner->names);
    }
    map_free(&lookups->owners);
    free(lookups);
}
