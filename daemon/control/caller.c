#include "daemon/control/caller.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/base/logins.h"
#include "common/base/text.h"

enum {
    MAX_PEER_GROUPS = 1024
};

bool caller_is_privileged(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

/* A service may be given a group that NSS does not list for its user. */
static bool peer_has_group(int fd, const char *group)
{
    gid_t ids[1 + MAX_PEER_GROUPS];
    socklen_t size = sizeof(ids) - sizeof(*ids);
    struct ucred peer;
    bool has_it = false;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0)
        return false;
    ids[0] = peer.gid;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, ids + 1, &size) < 0)
        size = 0;
    for (size_t i = 0; i <= size / sizeof(*ids) && !has_it; i++) {
        char *name = group_of_gid(ids[i]);

        has_it = text_equal(name, group);
        free(name);
    }
    return has_it;
}

bool caller_identify(struct call *call, int fd, const char *admin_group)
{
    const struct request_rules *rules = &request_rules[call->request.kind];
    bool asks_groups =
        admin_group && !caller_is_privileged(call->uid) && call->request.kind < REQUEST_ME;

    call->login = login_of_uid(call->uid);
    if (call->login && (asks_groups || call->request.kind == REQUEST_ME))
        login_groups(call->login, &call->groups);
    call->is_admin = caller_is_privileged(call->uid) ||
                     (asks_groups && (strings_contain(&call->groups, admin_group) ||
                                      peer_has_group(fd, admin_group)));
    if (rules->is_for_admins && !call->is_admin)
        call_fail(call, STATUS_FAILED, "%s is for admins%s. Every user has me, explain and history",
                  rules->command,
                  call->request.kind <= REQUEST_BACKUP ? ", and for members of the daemon's group"
                                                       : "");
    else if (!call->login && !(call->is_admin && call->request.kind < REQUEST_ME))
        call_fail(call, STATUS_FAILED, "the daemon's host knows no login for your uid, %u",
                  call->uid);
    else if (!call->login)
        call->login = xasprintf("uid %u", call->uid);
    return call->status == STATUS_FINE;
}
