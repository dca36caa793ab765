#include "collector/logs/log_access.h"

#include <grp.h>
#include <mntent.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/process.h"

enum {
    NOBODY = 65534
};

/* Only a try shows it: root may lack the capabilities, or a filter may forbid the calls. */
bool log_access_can_become(const char *user)
{
    const struct passwd *only = user ? getpwnam(user) : NULL;

    if (only && only->pw_uid == geteuid())
        return true;

    pid_t pid = fork();

    if (pid == 0)
        _exit(setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
              setresuid(NOBODY, NOBODY, NOBODY) < 0);
    return pid < 0 || process_reap(pid) == 0;
}

/* Asks the table of mounts, because the directory itself may be on a file server that hangs. */
static bool is_covered_by_tmpfs(const char *directory)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool is_covered = false;

    if (!mounts)
        return false;
    for (const struct mntent *mount; (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_dir, directory) == 0)
            is_covered = strcmp(mount->mnt_type, "tmpfs") == 0;
    endmntent(mounts);
    return is_covered;
}

/* A diskless host may have a real /home on tmpfs. But ProtectHome= covers /root too, and
 * InaccessiblePaths= leaves a directory with no permissions. */
bool log_access_homes_are_hidden(void)
{
    struct stat home;

    return is_covered_by_tmpfs("/home") &&
           (is_covered_by_tmpfs("/root") ||
            (stat("/home", &home) == 0 && (home.st_mode & ACCESSPERMS) == 0));
}
