/* backup.c - `jobherald backup`. The copy is made beside FILE, and renamed once it is whole. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/client.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/settings/paths.h"
#include "daemon/store/lock.h"
#include "daemon/store/open.h"
#include "daemon/store/schema.h"
#include "daemon/store/store.h"

static enum exit_status copy_state(const char *state_dir, const char *path)
{
    struct error err;
    struct store *store = store_open_readonly(state_dir, &err);
    int result = store ? copy_to_file(store, path, &err) : -1;

    store_close(store);
    return result == 0 ? EXIT_FINE : command_failed(&err);
}

static enum exit_status cannot_write(const char *path)
{
    log_error("%s: cannot write it: %s", path, strerror(errno));
    return EXIT_FAILED;
}

/* Of this daemon, or of any other that runs. */
static bool is_database_itself(const char *path, const char *state_dir)
{
    char *directory = path_directory_of(path);
    char *state = realpath(state_dir, NULL);
    bool is_itself = span_starts(span_of(basename(path)), DATABASE_NAME) &&
                     (text_equal(directory, state) || state_is_locked(directory));

    free(directory);
    free(state);
    return is_itself;
}

/* Why the copy must not take that name, or NULL. An empty file, as from mktemp, may go. */
static const char *refusal_of(const char *path, const char *state_dir)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;

    if (is_database_itself(path, state_dir) || (exists && !S_ISREG(status.st_mode)))
        return "name a regular file, and not the database itself";
    if (exists && status.st_size > 0 && !schema_file_is_ours(path))
        return "that file exists, and cannot be read as an earlier backup; name another, or "
               "remove it";
    return NULL;
}

/* The copy is made in the state directory, which is the one place where the daemon may write. */
static enum exit_status back_up_to_stdout(const char *state_dir)
{
    char *partial = xasprintf("%s/backup.XXXXXX", state_dir);
    int fd = mkostemp(partial, O_CLOEXEC);
    enum exit_status status = fd < 0 ? cannot_write(partial) : copy_state(state_dir, partial);
    int copy = status == EXIT_FINE ? open(partial, O_RDONLY | O_CLOEXEC) : -1;

    if (fd >= 0)
        unlink(partial);
    if (status == EXIT_FINE && command_print_file(copy) < 0) {
        log_error("%s: cannot read it back", partial);
        status = EXIT_FAILED;
    }
    close_quietly(copy);
    close_quietly(fd);
    free(partial);
    return status;
}

static enum exit_status back_up_to_file(const struct daemon_place *place, bool asks_daemon,
                                        const char *path)
{
    char *partial = xasprintf("%s.XXXXXX", path);
    int fd = mkostemp(partial, O_CLOEXEC);
    enum exit_status status;

    if (fd < 0)
        status = cannot_write(path);
    else if (asks_daemon)
        status = client_ask_at(place, REQUEST_BACKUP, NULL, NULL, fd);
    else
        status = copy_state(place->state_dir, partial);
    if (status == EXIT_FINE &&
        (fsync(fd) < 0 || chmod(partial, 0600) < 0 || rename(partial, path) < 0))
        status = cannot_write(path);
    if (fd >= 0 && status != EXIT_FINE)
        unlink(partial);
    close_quietly(fd);
    free(partial);
    return status;
}

static enum exit_status run(const struct arguments *arguments)
{
    struct daemon_place place;

    if (arguments->operands.count != 1)
        return usage_error(&backup_command, "name the file to write");
    if (!client_find(arguments, &place))
        return EXIT_USAGE;

    const char *path = arguments->operands.items[0];
    bool is_file = strcmp(path, "-") != 0;
    const char *refusal = is_file ? refusal_of(path, place.state_dir) : NULL;
    enum exit_status status;

    if (refusal)
        status = usage_error(&backup_command, "%s", refusal);
    else if (is_file)
        status = back_up_to_file(&place, query_needs_daemon(arguments, &place), path);
    else if (query_needs_daemon(arguments, &place))
        status = client_ask_at(&place, REQUEST_BACKUP, NULL, NULL, -1);
    else
        status = back_up_to_stdout(place.state_dir);
    client_forget(&place);
    return status;
}

const struct command backup_command = {
    .name = "backup",
    .summary = "Write a consistent copy of the database (admins)",
    .help =
        "Usage: jobherald backup [-c FILE] FILE\n"
        "Copies the database as it is at one moment, whether or not the daemon runs. The file is\n"
        "yours. Once it is whole it replaces an earlier backup, but no other file. - is "
        "stdout.\n\n" CLIENT_HELP,
    .flags = CLIENT_FLAGS,
    .run = run,
};
