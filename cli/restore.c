/* restore.c - `jobherald restore`: checks the copy, becomes the state's owner, has the store put
 * the copy in place, and says what comes next. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "cli/client.h"
#include "common/base/calendar.h"
#include "common/base/files.h"
#include "daemon/settings/table.h"
#include "daemon/store/meta.h"
#include "daemon/store/open.h"
#include "daemon/store/restore.h"
#include "daemon/store/schema.h"

/* A packaged directory that was lost is made as its unit would make it. */
static int make_directory(const char *directory)
{
    const char *packaged = setting_find(SECTION_DAEMON, "state_dir")->default_text;
    const struct passwd *user = NULL;

    if (geteuid() == 0 && strcmp(directory, packaged) == 0)
        user = getpwnam(PACKAGED_USER);
    if (files_make_private_directories(directory) < 0)
        return -1;
    if (user && (chown(directory, user->pw_uid, user->pw_gid) < 0 || chmod(directory, 0750) < 0))
        return -1;
    return 0;
}

/* From here on, new files get the directory's owner. Root gives
 * up its rights for that, so nothing in the directory can lead it to another user's files. */
static int act_as_owner(const char *directory, struct error *err)
{
    struct stat status;

    if ((files_inode(directory) == 0 && make_directory(directory) < 0) ||
        stat(directory, &status) < 0)
        return error_set(err, "%s: cannot use the database's directory: %s", directory,
                         strerror(errno));
    if (geteuid() != 0 && geteuid() != status.st_uid)
        return error_set(err, "%s: only its owner or root can restore this database", directory);
    if (geteuid() == 0 && (status.st_uid != 0 || status.st_gid != getegid()) &&
        (setgroups(0, NULL) < 0 || setgid(status.st_gid) < 0 || setuid(status.st_uid) < 0))
        return error_set(err, "%s: cannot become its owner: %s", directory, strerror(errno));
    umask(027);
    return 0;
}

/* A user may have shared the directory with a group that new files of theirs do not get. */
static void give_directorys_group(const char *directory, const char *database)
{
    struct stat status;

    if (stat(directory, &status) < 0 || chown(database, (uid_t)-1, status.st_gid) < 0)
        chmod(database, 0600);
}

static void print_result(const struct restore_result *result, const char *directory,
                         int64_t copied_at)
{
    static const char *const consequences[] = {
        [EVIDENCE_REPLACED_STATE] = "The replaced database shows which alerts were sent since, so "
                                    "they are not repeated.",
        [EVIDENCE_RECEIPTS] = "The replaced database is lost or cannot be read. The daemon's "
                              "receipts show which alerts were sent since.",
        [EVIDENCE_NONE] = "Nothing here shows which alerts were sent since, so they are sent "
                          "again, with the same event ids.",
    };

    printf("Restored %s", directory);
    if (copied_at != UNKNOWN)
        printf(" to how it was at %s", local_label(copied_at).text);
    puts(".");
    if (result->kept_path)
        printf("The replaced database is kept as %s.\n", result->kept_path);
    puts(consequences[result->evidence]);
    puts("When the daemon starts, it catches up and sends the alerts that were missed.");
}

static void print_steps_back(int64_t format)
{
    const char *release = format == 1 ? "1.0" : "1.1";
    int step = 0;

    printf("\nThe database has the format of release %s. This release would upgrade it again at "
           "its next start.\nTo go back to %s, leave the daemon stopped, and do this:\n",
           release, release);
    printf("%d. Stop any `jobherald follow` of this release, with `jobherald follow --stop`.\n",
           ++step);
    if (format == 2)
        puts("   1.1 refuses its database too. Its user must restore that in the same way, or\n"
             "   remove ~/.local/state/jobherald/follow*.");
    if (format == 1)
        printf("%d. The collector of 1.0 does not start with --logs or --signatures. Take them "
               "out of\n   any unit or drop-in of your own, and remove the packaged drop-in:\n"
               "     sudo rm -f /etc/systemd/system/jobherald-capture.service.d/capture-logs.conf\n"
               "     sudo systemctl daemon-reload\n",
               ++step);
    printf("%d. Install release %s.\n", ++step, release);
    if (format == 2)
        puts("   It ignores capture.ini, and reads jobs' logs only with its capture-logs.conf.");
    printf("%d. Run `sudo jobherald check`, and take out the settings that it does not know.\n",
           ++step);
    printf("%d. Run `sudo systemctl restart jobherald`, and the same for jobherald-capture if you "
           "use it.\n",
           ++step);
}

static enum exit_status restore(const char *path, const char *directory, const char *database)
{
    struct error err;
    struct store *copy = store_open_file(path, false, &err);

    if (!copy)
        return command_failed(&err);

    struct restore_result result = {0};
    enum exit_status status = EXIT_FINE;

    if (act_as_owner(directory, &err) < 0 || store_restore(copy, directory, &result, &err) < 0) {
        error_prefix(&err, "nothing was restored");
        status = command_failed(&err);
    } else {
        give_directorys_group(directory, database);
        print_result(&result, directory, meta_get_number(copy, META_HEARTBEAT_AT, UNKNOWN));
        if (!schema_is_current(copy))
            print_steps_back(schema_version(copy));
    }
    free(result.kept_path);
    store_close(copy);
    return status;
}

static bool is_same_path(const char *one, const char *other)
{
    char *real_one = realpath(one, NULL);
    char *real_other = realpath(other, NULL);
    bool is_same = real_one && real_other && strcmp(real_one, real_other) == 0;

    free(real_one);
    free(real_other);
    return is_same;
}

static enum exit_status run(const struct arguments *arguments)
{
    struct daemon_place place;

    if (arguments->operands.count != 1)
        return usage_error(&restore_command, "name the copy to restore");
    if (!client_find(arguments, &place))
        return EXIT_USAGE;

    const char *path = arguments->operands.items[0];
    char *database = xasprintf("%s/" DATABASE_NAME, place.state_dir);
    enum exit_status status;

    if (is_same_path(path, database))
        status = usage_error(&restore_command, "name a copy, and not the database itself");
    else
        status = restore(path, place.state_dir, database);
    free(database);
    client_forget(&place);
    return status;
}

const struct command restore_command = {
    .name = "restore",
    .summary = "Replace the database with a backup, while the daemon is stopped (admins)",
    .help = "Usage: jobherald restore [-c FILE] FILE\n"
            "Checks FILE, and puts a copy of it in place of the database, which is kept. Stop the\n"
            "daemon first. At its next start it sends what was missed, and not what was sent\n"
            "already. FILE is a backup, or state.db.format-N to go back to an older release.\n\n"
            "  -c, --config FILE    find the database by these settings,\n"
            "      --state-dir DIR  or by its directory\n",
    .flags = " config state-dir ",
    .run = run,
};
