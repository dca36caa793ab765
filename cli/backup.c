/* backup.c - `jobherald backup`. The copy is made beside FILE, and takes its name once it is whole.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/query.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/settings/paths.h"
#include "daemon/store/open.h"
#include "daemon/store/store.h"

static enum exit_status copy_state(const char *state_dir, const char *path)
{
    struct error err;
    struct store *store = store_open_readonly(state_dir, &err);
    int result = store ? copy_to_file(store, path, &err) : -1;

    store_close(store);
    return result == 0 ? EXIT_FINE : command_failed(&err);
}

static enum exit_status print_file(const char *path)
{
    FILE *file = fopen(path, "re");
    char bytes[BUFSIZ];

    unlink(path);
    for (size_t got; file && (got = fread(bytes, 1, sizeof(bytes), file)) > 0;)
        fwrite(bytes, 1, got, stdout);
    if (!file || ferror(file))
        log_error("%s: cannot read it back", path);

    bool is_whole = file && !ferror(file);

    if (file)
        fclose(file);
    return is_whole ? EXIT_FINE : EXIT_FAILED;
}

static bool may_replace(const char *path, const char *state_dir)
{
    char *directory = path_directory_of(path);
    char *state = realpath(state_dir, NULL);
    struct stat status;
    bool is_state =
        text_equal(directory, state) && span_starts(span_of(basename(path)), DATABASE_NAME);

    free(directory);
    free(state);
    return !is_state && (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}

/* For stdout the copy is made in the state directory, the one place where the daemon may write. */
static enum exit_status back_up(const struct arguments *arguments, const struct daemon_place *place,
                                const char *path)
{
    bool asks = query_needs_daemon(arguments, place);
    bool prints = strcmp(path, "-") == 0;

    if (prints && asks)
        return client_ask_at(place, REQUEST_BACKUP, NULL, NULL, -1);

    char *partial =
        prints ? xasprintf("%s/backup.XXXXXX", place->state_dir) : xasprintf("%s.XXXXXX", path);
    int fd = mkostemp(partial, O_CLOEXEC);
    enum exit_status status = fd < 0 ? EXIT_FAILED
                              : asks ? client_ask_at(place, REQUEST_BACKUP, NULL, NULL, fd)
                                     : copy_state(place->state_dir, partial);

    if (status == EXIT_FINE && prints) {
        status = print_file(partial);
    } else if (fd < 0 || (status == EXIT_FINE && (fsync(fd) < 0 || chmod(partial, 0600) < 0 ||
                                                  rename(partial, path) < 0))) {
        log_error("%s: cannot write it: %s", prints ? partial : path, strerror(errno));
        status = EXIT_FAILED;
    }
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
    enum exit_status status =
        may_replace(path, place.state_dir)
            ? back_up(arguments, &place, path)
            : usage_error(&backup_command, "name a regular file, and not the state's own");

    client_forget(&place);
    return status;
}

const struct command backup_command = {
    .name = "backup",
    .summary = "Write a consistent copy of the state (admins)",
    .help =
        "Usage: jobherald backup [-c FILE] FILE\n"
        "Writes the state as it is at one moment, whether or not the daemon runs. The file is\n"
        "yours, and replaces one of that name only once it is whole. - is stdout.\n\n" CLIENT_HELP,
    .flags = CLIENT_FLAGS,
    .run = run,
};
