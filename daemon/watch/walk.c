#include "daemon/watch/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/hash.h"

int filesystem_describe(int fd, const char *name, bool local, struct file_facts *facts)
{
    const unsigned wanted = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME;
    const int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
    struct statx status;
    int result = statx(fd, name, local ? flags : flags | AT_STATX_FORCE_SYNC, wanted, &status);

    /* Where the kernel has no statx, glibc stands in for it, but cannot force a sync. */
    if (result < 0 && errno == EINVAL && !local)
        result = statx(fd, name, flags, wanted, &status);
    if (result < 0)
        return errno;
    if (!S_ISREG(status.stx_mode))
        return ENOENT;

    const int64_t parts[] = {
        (int64_t)status.stx_ino,  (int64_t)status.stx_size, status.stx_mtime.tv_sec,
        status.stx_mtime.tv_nsec, status.stx_ctime.tv_sec,  status.stx_ctime.tv_nsec,
    };
    int64_t seconds = MIN(MAX(status.stx_mtime.tv_sec, 0), INT64_MAX / 2000);

    *facts = (struct file_facts){
        .stamp = hash_bytes(parts, sizeof(parts)) | 1,
        .inode = (int64_t)(status.stx_ino & INT64_MAX),
        .size = (int64_t)status.stx_size,
        .modified_ms = seconds * 1000 + status.stx_mtime.tv_nsec / 1000000,
        .modified_ns = status.stx_mtime.tv_nsec,
    };
    return 0;
}

/* fnmatch is slow beside a stat, so the usual "*" and "*.txt" do without it. */
static bool matches(const char *pattern, const char *name, size_t length)
{
    if (pattern[0] != '*' || strpbrk(pattern + 1, "*?[\\"))
        return fnmatch(pattern, name, 0) == 0;

    size_t suffix = strlen(pattern + 1);
    return length >= suffix && memcmp(name + length - suffix, pattern + 1, suffix) == 0;
}

bool walk_wants(const struct strings *patterns, const char *name)
{
    size_t length = strlen(name);

    if (name[0] == '.' || matches("*.tmp", name, length))
        return false;
    if (!patterns || patterns->count == 0)
        return true;
    for (size_t i = 0; i < patterns->count; i++)
        if (matches(patterns->items[i], name, length))
            return true;
    return false;
}

/* lost+found is closed to all but root, so a watch on a whole filesystem could never be healthy. */
bool walk_enters(const char *name)
{
    return name[0] != '.' && strcmp(name, "lost+found") != 0;
}

bool walk_is_gone(int error)
{
    return error == ENOENT || error == ENOTDIR || error == ELOOP;
}

static void close_parent(int fd, int root_fd)
{
    close_quietly(fd == root_fd ? -1 : fd);
}

int walk_open_parent(int root_fd, const char *path, const char **name)
{
    int fd = root_fd;
    const char *slash;

    while (fd >= 0 && (slash = strchr(path, '/'))) {
        char *component = xstrndup(path, (size_t)(slash - path));
        int next = openat(fd, component, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

        close_parent(fd, root_fd);
        free(component);
        fd = next;
        path = slash + 1;
    }
    *name = path;
    return fd;
}

static void report(const struct walker *walker, const char *path, int error)
{
    if (walker->error && (!path[0] || !walk_is_gone(error)))
        walker->error(walker->context, path, error);
}

static DIR *open_listing(int root_fd, const char *path)
{
    size_t depth = 0;
    const char *name;

    for (const char *at = path; *at; at++)
        depth += *at == '/';
    if (depth >= WALK_MAX_DEPTH) {
        errno = ENAMETOOLONG;
        return NULL;
    }

    int parent = walk_open_parent(root_fd, path[0] ? path : ".", &name);
    if (parent < 0)
        return NULL;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    close_parent(parent, root_fd);
    if (fd < 0)
        return NULL;

    DIR *listing = fdopendir(fd);
    if (!listing)
        close_parent(fd, root_fd);
    return listing;
}

/* Some filesystems list no types. */
static int entry_type(const struct walker *walker, DIR *listing, const struct dirent *entry,
                      const char *path)
{
    struct stat status;

    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type;
    if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return (int)IFTODT(status.st_mode);
    report(walker, path, errno);
    return DT_UNKNOWN;
}

static bool list(const struct walker *walker, DIR *listing, const char *directory,
                 struct strings *subdirectories)
{
    struct buffer path = {0};
    bool going = true;

    buffer_add(&path, directory);
    buffer_separate(&path, "/");
    for (size_t prefix = path.length; going;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            if (errno)
                report(walker, directory, errno);
            break;
        }

        bool wanted = walk_wants(walker->patterns, entry->d_name);
        if (entry->d_name[0] == '.' || (!wanted && !walker->recursive && !walker->other))
            continue;
        buffer_resize(&path, prefix);
        buffer_add(&path, entry->d_name);

        int type = entry_type(walker, listing, entry, path.data);
        struct walk_file file = {dirfd(listing), entry->d_name, path.data, entry->d_ino};
        if (type == DT_DIR && walker->recursive && walk_enters(entry->d_name))
            strings_add(subdirectories, path.data);
        else if (type == DT_REG && wanted && walker->file)
            going = walker->file(walker->context, &file);
        else if ((type == DT_LNK || (type == DT_REG && !wanted)) && walker->other)
            going = walker->other(walker->context, &file);
    }
    buffer_free(&path);
    return going;
}

bool walk_below(const struct walker *walker, int root_fd, const char *start)
{
    struct strings directories = {0}; /* grows as they are listed */
    bool going = true;

    strings_add(&directories, start);
    for (size_t i = 0; going && i < directories.count; i++) {
        const char *path = directories.items[i];
        DIR *listing = open_listing(root_fd, path);

        if (!listing) {
            report(walker, path, errno);
            continue;
        }
        going = (!walker->directory || walker->directory(walker->context, dirfd(listing), path)) &&
                list(walker, listing, path, &directories);
        closedir(listing);
    }
    strings_free(&directories);
    return going;
}

bool walk(const struct walker *walker, const char *root)
{
    int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (root_fd < 0) {
        report(walker, "", errno);
        return true;
    }

    bool going = walk_below(walker, root_fd, "");
    close(root_fd);
    return going;
}
