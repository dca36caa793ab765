/* Each sandbox is a folder under one root that main() owns. A test that passes removes its own.
 * A test that fails exits on the spot, so main() prints its logs and clears up after it. */
#include "support/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    LOG_TAIL_BYTES = 3000,
    OPEN_FOLDERS = 16,
};

struct deferred {
    void (*cleanup)(void *object);
    void *object;
    struct deferred *older;
};

static char root[PATH_MAX / 2];
static char folder[PATH_MAX];
static struct deferred *newest;

void sandbox_defer(void (*cleanup)(void *object), void *object)
{
    struct deferred *entry = malloc(sizeof(*entry));

    if (!entry)
        abort();
    *entry = (struct deferred){cleanup, object, newest};
    newest = entry;
}

void *sandbox_keep(void *memory)
{
    if (!memory)
        ck_abort_msg("no result to keep: %s", strerror(errno));
    sandbox_defer(free, memory);
    return memory;
}

const char *sandbox_format(const char *format, ...)
{
    char *text;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return sandbox_keep(length < 0 ? NULL : text);
}

const char *sandbox_repeat(const char *text, size_t times)
{
    size_t length = strlen(text);
    char *result = sandbox_keep(calloc(length * times + 1, 1));

    for (size_t i = 0; i < times; i++)
        memcpy(result + i * length, text, length + 1);
    return result;
}

const char *sandbox_absolute(const char *path)
{
    return sandbox_format("%s/%s", folder, path);
}

static void make_parents(const char *path)
{
    char prefix[PATH_MAX];

    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(prefix, sizeof(prefix), "%.*s", (int)(slash - path), path);
        if (mkdir(prefix, 0755) < 0 && errno != EEXIST)
            ck_abort_msg("cannot create %s: %s", prefix, strerror(errno));
    }
}

void sandbox_mkdir(const char *path)
{
    make_parents(sandbox_format("%s/", path));
}

static void put(const char *path, int how, const void *bytes, size_t size)
{
    make_parents(path);

    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | how, 0600);

    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size || close(fd) < 0)
        ck_abort_msg("cannot write %s: %s", path, strerror(errno));
}

void sandbox_write_bytes(const char *path, const void *bytes, size_t size)
{
    put(path, O_TRUNC, bytes, size);
}

void sandbox_write(const char *path, const char *text)
{
    put(path, O_TRUNC, text, strlen(text));
}

void sandbox_append(const char *path, const char *text)
{
    put(path, O_APPEND, text, strlen(text));
}

/* The file's bytes and a NUL, for the caller to free, or NULL. */
static char *load(const char *path, size_t *size)
{
    FILE *in = fopen(path, "re");
    char *bytes = NULL;
    char chunk[8192];

    if (!in)
        return NULL;

    FILE *out = open_memstream(&bytes, size);

    if (!out)
        abort();
    for (size_t got; (got = fread(chunk, 1, sizeof(chunk), in)) > 0;)
        fwrite(chunk, 1, got, out);
    fclose(out);
    fclose(in);
    return bytes;
}

static const char *load_and_keep(const char *path, size_t *size)
{
    char *bytes = load(path, size);

    if (!bytes)
        ck_abort_msg("cannot read %s: %s", path, strerror(errno));
    return sandbox_keep(bytes);
}

const char *sandbox_read(const char *path)
{
    size_t size;

    return load_and_keep(path, &size);
}

void sandbox_copy(const char *from, const char *to)
{
    size_t size;
    const char *bytes = load_and_keep(from, &size);

    sandbox_write_bytes(to, bytes, size);
}

bool sandbox_file_has(const char *path, const char *text)
{
    size_t size;
    char *bytes = load(path, &size);
    bool found = bytes && memmem(bytes, size, text, strlen(text));

    free(bytes);
    return found;
}

void sandbox_age(const char *path, int seconds)
{
    struct timespec then = {.tv_sec = time(NULL) - seconds};

    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static int remove_cb(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static int remove_tree(const char *path)
{
    return nftw(path, remove_cb, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void sandbox_remove(const char *path)
{
    if (remove_tree(path) < 0)
        ck_abort_msg("cannot remove %s: %s", path, strerror(errno));
}

int64_t sandbox_now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void enter(void)
{
    ck_assert_msg(root[0], "sandboxes need the main() of test_main.c");
    /* Named by the time, so that logs are printed in the order of the failures. */
    snprintf(folder, sizeof(folder), "%s/%012" PRId64 "-XXXXXX", root, sandbox_now_ms());
    if (!mkdtemp(folder) || chdir(folder) < 0)
        ck_abort_msg("cannot create %s: %s", folder, strerror(errno));
}

static void leave(void)
{
    while (newest) {
        struct deferred entry = *newest;

        free(newest);
        newest = entry.older;
        entry.cleanup(entry.object);
    }
    ck_assert_int_eq(chdir(root), 0);
    sandbox_remove(folder);
}

TCase *sandbox_add_case(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);

    tcase_add_checked_fixture(tests, enter, leave);
    suite_add_tcase(suite, tests);
    return tests;
}

void sandbox_skip(const char *reason)
{
    if (getenv("CI"))
        ck_abort_msg("no test may be skipped when CI is set: %s", reason);
    sandbox_write(sandbox_format("%s.skipped", folder), sandbox_format("%s\n", reason));
    leave();
    exit(EXIT_SUCCESS);
}

void sandbox_begin_run(void)
{
    const char *parent = getenv("TMPDIR");

    snprintf(root, sizeof(root), "%s/jobherald-test-XXXXXX",
             parent && parent[0] == '/' ? parent : "/tmp");
    if (!mkdtemp(root)) {
        perror(root);
        exit(EXIT_FAILURE);
    }
}

/* Prints the end of each file under the root that matches. Returns how many match. */
static int print_files(const char *pattern)
{
    char path[PATH_MAX];
    glob_t found;

    snprintf(path, sizeof(path), "%s/%s", root, pattern);
    if (glob(path, 0, NULL, &found) != 0)
        return 0;

    int count = (int)found.gl_pathc;

    for (int i = 0; i < count; i++) {
        size_t size;
        char *text = load(found.gl_pathv[i], &size);

        if (text && size > 0)
            printf("--- %s\n%s", found.gl_pathv[i] + strlen(root) + 1,
                   text + (size > LOG_TAIL_BYTES ? size - LOG_TAIL_BYTES : 0));
        free(text);
    }
    globfree(&found);
    return count;
}

int sandbox_end_run(void)
{
    int skipped = print_files("*.skipped");

    if (skipped > 0)
        printf("%d skipped\n", skipped);
    print_files("*/*.log");
    if (getenv("KEEP_TEST_FILES"))
        printf("The files of failed tests are in %s\n", root);
    else if (remove_tree(root) < 0)
        perror(root);
    return skipped;
}
