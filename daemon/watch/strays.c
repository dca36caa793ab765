#include "daemon/watch/strays.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/thread.h"
#include "daemon/watch/walk.h"

enum {
    MAX_PATH_SHOWN = 180,
    SNIFFED_BYTES = 8192,
};

struct stray_search {
    struct errand errand;
    struct watch_settings watch;
    struct strings read_elsewhere; /* the patterns of other watches on the same directory */
    int64_t after;
    struct strays found;
};

void strays_add(struct strays *strays, const char *path, const char *why, int64_t modified_at,
                bool is_capture)
{
    if (is_capture || (!strays->has_capture && modified_at >= strays->newest_at)) {
        char *shown = text_harmless(path, MAX_PATH_SHOWN);

        snprintf(strays->example, sizeof(strays->example), "%s %s", shown, why);
        free(shown);
    }
    if (strays->count++ == 0 || modified_at < strays->oldest_at)
        strays->oldest_at = modified_at;
    strays->newest_at = MAX(strays->newest_at, modified_at);
    strays->has_capture |= is_capture;
}

/* A pattern is there to keep out other files, such as the script's own log. */
static bool looks_like_capture(const struct walk_file *file)
{
    static const char mark[] = "JobState=";
    char start[SNIFFED_BYTES];
    int fd = openat(file->directory_fd, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof(start));

    close_quietly(fd);
    return length > 0 && memmem(start, (size_t)length, mark, strlen(mark));
}

static bool other_cb(void *context, const struct walk_file *file)
{
    struct stray_search *search = context;
    struct stat facts;

    if (search->read_elsewhere.count > 0 && walk_wants(&search->read_elsewhere, file->name))
        return true;
    if (fstatat(file->directory_fd, file->name, &facts, AT_SYMLINK_NOFOLLOW) < 0 ||
        facts.st_mtime <= search->after)
        return !search->errand.abandoned;
    if (S_ISLNK(facts.st_mode) && walk_wants(&search->watch.patterns, file->name))
        strays_add(&search->found, file->path, "is a link, and links are not followed",
                   facts.st_mtime, false);
    else if (S_ISREG(facts.st_mode) && looks_like_capture(file))
        strays_add(&search->found, file->path, "does not match the watch's pattern", facts.st_mtime,
                   true);
    return !search->errand.abandoned;
}

static void run_cb(void *context)
{
    struct stray_search *search = context;
    const struct walker walker = {&search->watch.patterns, search->watch.recursive,
                                  .other = other_cb, .context = search};

    walk(&walker, search->watch.directory);
}

static void destroy_cb(void *context)
{
    struct stray_search *search = context;

    settings_free_section(SECTION_WATCH, &search->watch);
    strings_free(&search->read_elsewhere);
    free(search);
}

struct stray_search *stray_search_start(const struct settings *settings,
                                        const struct watch_settings *watch, int64_t after)
{
    struct stray_search *search = xcalloc(1, sizeof(*search));

    *search =
        (struct stray_search){{run_cb, destroy_cb, .context = search}, *watch, .after = after};
    settings_own_section(SECTION_WATCH, &search->watch);
    for (const struct watch_settings *other = settings->watches;
         other < settings->watches + settings->watch_count; other++) {
        if (!text_equal(other->directory, watch->directory) || text_equal(other->name, watch->name))
            continue;
        for (size_t i = 0; i < other->patterns.count; i++)
            strings_add(&search->read_elsewhere, other->patterns.items[i]);
    }
    errand_start(&search->errand);
    return search;
}

const struct strays *stray_search_result(const struct stray_search *search)
{
    return search->errand.finished ? &search->found : NULL;
}

void stray_search_destroy(struct stray_search *search)
{
    if (search)
        errand_abandon(&search->errand);
}
