#include "daemon/settings/paths.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"

#define SYSTEM_FILE "/etc/jobherald/jobherald.ini"

enum {
    MAX_FILE_BYTES = 1024 * 1024
};

/* NULL unless the variable holds an absolute path. */
static const char *directory_in(const char *variable)
{
    const char *value = getenv(variable);

    return value && value[0] == '/' ? value : NULL;
}

char *path_resolve(const char *base, const char *path)
{
    struct buffer out = {0};
    struct span rest = span_of(path);
    bool in_base = path[0] != '/';

    if (span_starts(rest, "~/") && directory_in("HOME")) {
        base = directory_in("HOME");
        rest.start += 2;
    }
    if (in_base && strcmp(base, "/") != 0)
        buffer_add(&out, base);
    while (rest.start) {
        struct span part = span_split(&rest, '/');

        if (span_length(part) == 0 || span_is(part, "."))
            continue;
        /* Past the base, a name may be a link, and then ".." does not undo it. */
        in_base = in_base && span_is(part, "..");
        if (!in_base)
            buffer_printf(&out, "/%.*s", (int)span_length(part), part.start);
        else if (out.length > 0)
            buffer_resize(&out, (size_t)(strrchr(out.data, '/') - out.data));
    }
    if (out.length == 0)
        buffer_add(&out, "/");
    return buffer_take(&out);
}

char *path_directory_of(const char *file)
{
    char *copy = xstrdup(file);
    char *directory = realpath(dirname(copy), NULL);

    free(copy);
    return directory ? directory : xstrdup("/");
}

char *path_of_secret(const char *base, const char *path)
{
    static const char *const prefixes[] = {"$CREDENTIALS_DIRECTORY/", "${CREDENTIALS_DIRECTORY}/"};
    const char *credentials = directory_in("CREDENTIALS_DIRECTORY");

    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (span_starts(span_of(path), prefixes[i]))
            return credentials ? xasprintf("%s/%s", credentials, path + strlen(prefixes[i])) : NULL;
    if (credentials && path[0] != '/') {
        char *credential = xasprintf("%s/%s", credentials, path);

        if (access(credential, F_OK) == 0)
            return credential;
        free(credential);
    }
    return path_resolve(base, path);
}

/* NULL for a user with no home. */
static char *xdg_path(const char *variable, const char *under_home, const char *name)
{
    if (directory_in(variable))
        return xasprintf("%s/%s", directory_in(variable), name);
    if (directory_in("HOME"))
        return xasprintf("%s/%s/%s", directory_in("HOME"), under_home, name);
    return NULL;
}

static char *own_settings_file(void)
{
    return xdg_path("XDG_CONFIG_HOME", ".config", "jobherald/jobherald.ini");
}

char *settings_default_path(void)
{
    char *own = geteuid() == 0 ? NULL : own_settings_file();

    if (own && (access(own, F_OK) == 0 || access(SYSTEM_FILE, R_OK) != 0))
        return own;
    free(own);
    return xstrdup(SYSTEM_FILE);
}

static bool is_own_settings_file(const char *file)
{
    char *own = own_settings_file();
    char *real_own = own ? realpath(own, NULL) : NULL;
    char *real_file = realpath(file, NULL);
    bool same = real_own && text_equal(real_own, real_file) && strcmp(real_own, SYSTEM_FILE) != 0;

    free(own);
    free(real_own);
    free(real_file);
    return same;
}

char *path_of_own_state(void)
{
    return xdg_path("XDG_STATE_HOME", ".local/state", "jobherald");
}

char *path_of_state(const char *settings_file)
{
    const char *list = directory_in("STATE_DIRECTORY");

    if (settings_file && is_own_settings_file(settings_file))
        return path_of_own_state();
    return list ? xstrndup(list, strcspn(list, ":")) : NULL;
}

int path_read_small(const char *path, struct buffer *out, bool *world_readable, struct error *err)
{
    struct stat status;

    if (files_read(path, 0, MAX_FILE_BYTES, out, &status) < 0)
        return error_set(err, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(err, "it is not a regular file");
    *world_readable = (status.st_mode & S_IROTH) != 0;
    return out->length > MAX_FILE_BYTES ? error_set(err, "it is larger than 1 MiB") : 0;
}
