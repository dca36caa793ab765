#include "common/base/logins.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>

enum {
    USER_BYTES = 16 * 1024
};

char *login_of_uid(uid_t uid)
{
    char room[USER_BYTES];
    struct passwd entry;
    struct passwd *found = NULL;

    getpwuid_r(uid, &entry, room, sizeof(room), &found);
    return found ? xstrdup(found->pw_name) : NULL;
}

/* A group's entry holds all its members, so it has no usual size. */
char *group_of_gid(gid_t gid)
{
    struct group entry;
    struct group *found = NULL;
    char *room = NULL;

    for (size_t size = USER_BYTES;
         getgrgid_r(gid, &entry, room = xrealloc(room, size), size, &found) == ERANGE;)
        size *= 2;

    char *name = found ? xstrdup(found->gr_name) : NULL;

    free(room);
    return name;
}

int login_groups(const char *login, struct strings *groups)
{
    char room[USER_BYTES];
    struct passwd entry;
    struct passwd *found = NULL;
    int error = getpwnam_r(login, &entry, room, sizeof(room), &found);

    if (!found)
        return error == 0 || error == ENOENT || error == ESRCH ? 0 : -1;

    int count = NGROUPS_MAX;
    gid_t *ids = xcalloc(NGROUPS_MAX, sizeof(*ids));

    getgrouplist(login, found->pw_gid, ids, &count);
    for (int i = 0; i < MIN(count, NGROUPS_MAX); i++) {
        char *name = group_of_gid(ids[i]);

        if (name)
            strings_take(groups, name);
    }
    free(ids);
    return 0;
}
