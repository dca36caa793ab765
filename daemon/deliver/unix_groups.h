/* unix_groups.h - owners' Unix groups, each looked up in a thread, because LDAP can hang. */
#pragma once

#include "common/base/string_list.h"
#include "common/base/thread.h"

struct unix_groups;

struct unix_groups *unix_groups_create(struct waker waker);
/* Waits for no thread. Accepts NULL. */
void unix_groups_destroy(struct unix_groups *lookups);
/* Has every login looked up afresh. */
void unix_groups_expire(struct unix_groups *lookups);

struct unix_membership {
    enum {
        MEMBERSHIP_KNOWN,
        MEMBERSHIP_COMING,  /* the look-up has just begun */
        MEMBERSHIP_OVERDUE, /* it hangs or fails, and goes on */
    } state;
    const struct strings *names; /* as last known, or NULL. They live until the next call */
};

/* Never waits. The loop is woken when a look-up ends. */
struct unix_membership unix_groups_find(struct unix_groups *lookups, const char *login,
                                        int64_t now_ms);
