/* group_lookups.h - owners' Unix groups, each looked up in a thread, because LDAP can hang. */
#pragma once

#include "common/base/string_list.h"
#include "common/base/thread.h"

struct group_lookups;

struct group_lookups *group_lookups_create(struct waker waker);
/* Waits for no thread. Accepts NULL. */
void group_lookups_destroy(struct group_lookups *lookups);
/* Has every login looked up afresh. */
void group_lookups_expire(struct group_lookups *lookups);

struct owner_groups {
    enum {
        GROUPS_KNOWN,
        GROUPS_COMING,  /* the look-up has just begun */
        GROUPS_OVERDUE, /* it hangs or fails, and goes on */
    } state;
    const struct strings *names; /* as last known, or NULL. They live until the next call */
};

/* Never waits. The loop is woken when a look-up ends. */
struct owner_groups group_lookups_find(struct group_lookups *lookups, const char *login,
                                       int64_t now_ms);
