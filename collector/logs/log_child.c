#include "collector/logs/log_child.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collector/logs/log_end.h"
#include "collector/logs/log_look.h"

enum {
    HIGHEST_DESCRIPTOR = 255
};

static bool become(uid_t uid)
{
    if (uid == geteuid())
        return true;

    const struct passwd *user = getpwuid(uid);

    if (!user)
        _exit(EXIT_FAILURE);

    gid_t gid = user->pw_gid;

    return initgroups(user->pw_name, gid) == 0 && setresgid(gid, gid, gid) == 0 &&
           setresuid(uid, uid, uid) == 0;
}

static void answer(const struct signatures *signatures, const struct log_request *request)
{
    struct log_findings findings;

    if (request->purpose == LOG_FOR_LOOK)
        findings = log_look(signatures, request);
    else
        findings = log_end_read(signatures, request);
    if (write(STDOUT_FILENO, &findings, sizeof(findings)) != sizeof(findings))
        _exit(EXIT_FAILURE);
}

void log_child_main(const struct signatures *signatures, const struct log_request *requests,
                    size_t count, int fd)
{
    /* A child that hangs must not keep the collector's lock. */
    dup2(fd, STDOUT_FILENO);
    for (int other = STDERR_FILENO + 1; other <= HIGHEST_DESCRIPTOR; other++)
        close(other);
    alarm(LOG_CHILD_LIMIT_SECONDS);
    /* Any other error is this owner's alone, such as an id that a container does not map. */
    if (!become((uid_t)requests->uid))
        _exit(errno == EPERM ? LOG_CHILD_NO_RIGHTS : EXIT_FAILURE);
    /* The child's memory is a copy of the collector's, which the owner must not see. */
    prctl(PR_SET_DUMPABLE, 0);
    for (size_t i = 0; i < count; i++) {
        answer(signatures, &requests[i]);
        alarm(LOG_CHILD_LIMIT_SECONDS);
    }
    _exit(EXIT_SUCCESS);
}
