#include "collector/capture_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/program.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/map.h"

enum {
    LOCK_MODE = 0600,                   /* whoever can open the lock file could lock it */
    MAX_FILE_BYTES = 128 * 1024 * 1024, /* more than the most entries of the longest kind */
};

struct known_file {
    int64_t id;
    struct last_entry last;
};

struct capture_directory {
    char *path;
    char *lock_path;
    char *heartbeat_path;
    int lock_fd;
    struct map known; /* struct known_file, by job id */
};

void job_file_add(struct job_file *file, struct span text, struct entry_summary summary)
{
    file->entries = array_grow(file->entries, file->count, sizeof(*file->entries));
    file->entries[file->count++] = (struct stored_entry){text, summary};
}

/* Neutralising leaves HEADER_MARK nowhere but in headers. */
struct job_file job_file_parse(char *text)
{
    struct job_file file = {.text = text};
    const char *end = text + strlen(text);

    for (const char *start = strstr(text, HEADER_MARK), *next; start; start = next) {
        next = strstr(start + 1, HEADER_MARK);

        struct span entry = {start, next ? next : end};
        struct entry_summary summary;

        if (entry_summarise(entry, &summary))
            job_file_add(&file, entry, summary);
    }
    return file;
}

void job_file_free(struct job_file *file)
{
    free(file->entries);
    free(file->text);
}

const struct stored_entry *job_file_last_full(const struct job_file *file)
{
    for (size_t i = file->count; i-- > 0;)
        if (!file->entries[i].summary.minimal)
            return &file->entries[i];
    return NULL;
}

const struct stored_entry *job_file_first_running(const struct job_file *file, int64_t restarts)
{
    for (size_t i = 0; i < file->count; i++)
        if (file->entries[i].summary.class == STATE_RUNNING &&
            file->entries[i].summary.restarts == restarts)
            return &file->entries[i];
    return NULL;
}

const struct stored_entry *job_file_last_look(const struct job_file *file, int64_t restarts)
{
    for (size_t i = file->count; i-- > 0;)
        if (file->entries[i].summary.has_look && file->entries[i].summary.restarts == restarts)
            return &file->entries[i];
    return NULL;
}

static bool is_live(const struct entry_summary *summary)
{
    return summary->class < STATE_ENDED;
}

static bool is_needed(const struct job_file *file, size_t index)
{
    const struct entry_summary *own = &file->entries[index].summary;
    bool last_live = is_live(own);
    bool last_running = own->class == STATE_RUNNING;
    bool peak = own->used_memory > 0;
    bool first_running = last_running;
    bool renamed = false;
    bool last_measured = peak;
    bool last_look = own->has_look;
    bool implies_end = own->implies_end;

    if (index == file->count - 1 || own->class == STATE_ENDED || own->has_findings)
        return true;
    for (size_t i = 0; i < file->count; i++) {
        const struct entry_summary *other = &file->entries[i].summary;
        bool later = i > index;

        if (i == index || other->run_hash != own->run_hash)
            continue;
        last_live &= !(later && is_live(other));
        first_running &= later || other->class != STATE_RUNNING;
        renamed |= other->name_hash != own->name_hash;
        last_measured &= !(later && other->used_memory > 0 && other->class == STATE_RUNNING);
        last_look &= !(later && other->has_look);
        implies_end &= !(later && other->implies_end);
        last_running &= !(later && other->class == STATE_RUNNING);
        if (later)
            peak &= own->used_memory > other->used_memory;
        else
            peak &= own->used_memory >= other->used_memory;
    }
    return last_live || last_running || last_measured || last_look || peak || implies_end ||
           (first_running && renamed);
}

void job_file_write(const struct job_file *file, struct buffer *out)
{
    struct span kept[JOB_FILE_MAX_ENTRIES]; /* the latest first */
    size_t count = 0;

    for (size_t i = file->count; i-- > 0 && count < JOB_FILE_MAX_ENTRIES;)
        if (is_needed(file, i))
            kept[count++] = file->entries[i].text;
    buffer_add(out, JOB_FILE_BANNER);
    while (count-- > 0)
        buffer_append(out, kept[count].start, span_length(kept[count]));
}

static void release(struct capture_directory *captures)
{
    map_free(&captures->known);
    close_quietly(captures->lock_fd);
    captures->lock_fd = -1;
}

static int acquire(struct capture_directory *captures, struct error *err)
{
    if (files_make_private_directories(captures->path) < 0)
        return error_set(err, "%s: cannot make the directory: %s", captures->path, strerror(errno));
    captures->lock_fd =
        open(captures->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, LOCK_MODE);
    if (captures->lock_fd >= 0 && flock(captures->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return 0;
    if (errno == EWOULDBLOCK)
        error_set(err, "%s: another collector is writing here", captures->path);
    else
        error_set(err, "%s: %s", captures->lock_path, strerror(errno));
    release(captures);
    return -1;
}

struct capture_directory *capture_directory_open(const char *path, struct error *err)
{
    struct capture_directory *captures = xcalloc(1, sizeof(*captures));

    captures->path = xstrdup(path);
    captures->lock_path = xasprintf("%s/.lock", path);
    captures->heartbeat_path = xasprintf("%s/" HEARTBEAT_NAME, path);
    captures->lock_fd = -1;
    if (acquire(captures, err) == 0)
        return captures;
    capture_directory_close(captures);
    return NULL;
}

void capture_directory_close(struct capture_directory *captures)
{
    if (!captures)
        return;
    release(captures);
    free(captures->heartbeat_path);
    free(captures->lock_path);
    free(captures->path);
    free(captures);
}

int capture_directory_refresh(struct capture_directory *captures, struct error *err)
{
    struct stat locked;
    struct stat named;

    if (captures->lock_fd >= 0 && fstat(captures->lock_fd, &locked) == 0 &&
        stat(captures->lock_path, &named) == 0 && locked.st_dev == named.st_dev &&
        locked.st_ino == named.st_ino)
        return 0;
    release(captures);
    return acquire(captures, err);
}

static char *job_path(const struct capture_directory *captures, int64_t id, const char *ending)
{
    return xasprintf("%s/%" PRId64 "%s", captures->path, id, ending);
}

enum file_found {
    FOUND_OURS,
    FOUND_NOTHING, /* or an empty file, as a power cut leaves */
    FOUND_FOREIGN,
    FOUND_ERROR, /* see errno */
};

/* Reads more than `enough` bytes, or all. The text stays empty unless the file is ours. */
static enum file_found read_file(const char *path, size_t enough, struct buffer *text)
{
    struct stat facts;
    enum file_found found = FOUND_FOREIGN;

    if (files_read(path, O_NOFOLLOW, enough, text, &facts) < 0) {
        if (errno == ENOENT)
            found = FOUND_NOTHING;
        else if (errno != ELOOP && errno != EACCES)
            found = FOUND_ERROR;
    } else if (S_ISREG(facts.st_mode) && text->length == 0) {
        found = FOUND_NOTHING;
    } else if (span_starts(buffer_span(text), JOB_FILE_BANNER)) {
        found = FOUND_OURS;
    }
    if (found != FOUND_OURS)
        buffer_resize(text, 0);
    return found;
}

static int replace_file(const char *path, const struct buffer *text, struct error *err)
{
    if (files_replace(path, buffer_span(text), files_private_mode(path)) < 0)
        return error_set(err, "%s: cannot write: %s", path, strerror(errno));
    return 0;
}

struct job_file capture_directory_read(const struct capture_directory *captures, int64_t id)
{
    char *path = job_path(captures, id, ".txt");
    struct buffer text = {0};

    read_file(path, MAX_FILE_BYTES, &text);
    free(path);
    return job_file_parse(buffer_take(&text));
}

static struct known_file *remember(struct capture_directory *captures, int64_t id,
                                   struct entry_summary last)
{
    struct known_file *known = map_get(&captures->known, MAP_KEY(id), sizeof(*known));

    known->id = id;
    known->last = (struct last_entry){.class = last.class,
                                      .waits_on_user_limit = last.waits_on_user_limit,
                                      .minimal = last.minimal,
                                      .captured_at = last.captured_at,
                                      .stalled_seconds = last.stalled_seconds,
                                      .run_hash = last.run_hash,
                                      .run_state_hash = last.run_state_hash,
                                      .details_hash = last.details_hash,
                                      .record_hash = last.record_hash};
    return known;
}

static struct known_file *know(struct capture_directory *captures, int64_t id)
{
    struct known_file *known = map_find(&captures->known, MAP_KEY(id));

    if (known)
        return known;

    struct job_file file = capture_directory_read(captures, id);
    struct entry_summary last = {.class = STATE_UNKNOWN, .run_state_hash = UNKNOWN};

    if (file.count > 0)
        last = file.entries[file.count - 1].summary;
    job_file_free(&file);
    return remember(captures, id, last);
}

struct last_entry capture_directory_last(struct capture_directory *captures, int64_t id)
{
    return know(captures, id)->last;
}

void capture_directory_note_record_hash(struct capture_directory *captures, int64_t id,
                                        int64_t record_hash)
{
    know(captures, id)->last.record_hash = record_hash;
}

FILE *capture_directory_scratch(const struct capture_directory *captures)
{
    char *path = xasprintf("%s/.scratch.XXXXXX", captures->path);
    int fd = mkostemp(path, O_CLOEXEC);

    if (fd >= 0)
        unlink(path);
    free(path);
    return fd < 0 ? NULL : fdopen(fd, "w+");
}

static int move_aside(const struct capture_directory *captures, int64_t id, const char *path)
{
    char *aside = job_path(captures, id, ".old.txt");
    int result = rename(path, aside);

    if (result == 0)
        log_warning("%s was not written by the collector; it is now %s", path, aside);
    free(aside);
    return result;
}

int capture_directory_add(struct capture_directory *captures, int64_t id,
                          const struct capture_entry *entry, struct error *err)
{
    char *path = job_path(captures, id, ".txt");
    struct buffer text = {0};
    enum file_found found = read_file(path, MAX_FILE_BYTES, &text);
    int result;

    if (found == FOUND_ERROR || (found == FOUND_FOREIGN && move_aside(captures, id, path) < 0)) {
        result = error_set(err, "%s: cannot write: %s", path, strerror(errno));
    } else {
        struct job_file file = job_file_parse(buffer_take(&text));

        job_file_add(&file, buffer_span(&entry->text), entry->summary);
        job_file_write(&file, &text);
        job_file_free(&file);
        result = replace_file(path, &text, err);
    }
    if (result == 0)
        remember(captures, id, entry->summary);
    buffer_free(&text);
    free(path);
    return result;
}

void capture_directory_read_named(const struct capture_directory *captures, const char *name,
                                  struct buffer *text)
{
    char *path = xasprintf("%s/%s.txt", captures->path, name);

    read_file(path, MAX_FILE_BYTES, text);
    free(path);
}

int capture_directory_write_named(const struct capture_directory *captures, const char *name,
                                  struct span text, struct error *err)
{
    char *path = xasprintf("%s/%s.txt", captures->path, name);
    struct buffer file = {0};
    int result = 0;

    if (read_file(path, strlen(JOB_FILE_BANNER), &file) == FOUND_FOREIGN)
        result = error_set(err, "%s was not written by the collector; move it away", path);
    buffer_resize(&file, 0);
    buffer_add(&file, JOB_FILE_BANNER);
    buffer_append(&file, text.start, span_length(text));
    if (result == 0)
        result = replace_file(path, &file, err);
    buffer_free(&file);
    free(path);
    return result;
}

bool capture_directory_heartbeat(const struct capture_directory *captures,
                                 struct heartbeat *heartbeat)
{
    struct buffer text = {0};
    struct stat facts;
    bool is_read =
        files_read(captures->heartbeat_path, O_NOFOLLOW, MAX_HEARTBEAT_BYTES, &text, &facts) >= 0 &&
        heartbeat_parse(buffer_span(&text), heartbeat);

    buffer_free(&text);
    return is_read;
}

int capture_directory_set_heartbeat(struct capture_directory *captures,
                                    const struct heartbeat *heartbeat, struct error *err)
{
    struct buffer text = {0};
    int result = capture_directory_refresh(captures, err);

    heartbeat_write(heartbeat, &text);
    if (result == 0)
        result = replace_file(captures->heartbeat_path, &text, err);
    buffer_free(&text);
    return result;
}

int capture_directory_remove_heartbeat(const struct capture_directory *captures, struct error *err)
{
    if (unlink(captures->heartbeat_path) == 0)
        log_info("removed %s: the daemon no longer expects a collector to run here",
                 captures->heartbeat_path);
    else if (errno != ENOENT)
        return error_set(err, "%s: cannot remove: %s", captures->heartbeat_path, strerror(errno));
    return 0;
}

int64_t capture_directory_accounted(const struct capture_directory *captures)
{
    char *path = xasprintf("%s/.accounted", captures->path);
    struct buffer text = {0};
    struct stat facts;

    files_read(path, O_NOFOLLOW, 32, &text, &facts);

    int64_t time = span_number(span_trim(buffer_span(&text)));

    buffer_free(&text);
    free(path);
    return time;
}

void capture_directory_set_accounted(const struct capture_directory *captures, int64_t time)
{
    char *path = xasprintf("%s/.accounted", captures->path);

    files_replace(path, span_of(label_printf("%" PRId64 "\n", time).text),
                  files_private_mode(path));
    free(path);
}

void capture_directory_forget(struct capture_directory *captures, const struct job_list *listed)
{
    MAP_EACH (struct known_file, file, &captures->known)
        if (!job_list_find(listed, file->id))
            map_remove(&captures->known, file);
}

static int prune_file(const struct capture_directory *captures, int64_t id, time_t cutoff,
                      struct error *err)
{
    char *path = job_path(captures, id, ".txt");
    struct buffer start = {0};
    struct stat facts;
    int result = 0;

    if (lstat(path, &facts) == 0 && facts.st_mtime < cutoff &&
        read_file(path, strlen(JOB_FILE_BANNER), &start) == FOUND_OURS && unlink(path) < 0)
        result = error_set(err, "%s: cannot remove: %s", path, strerror(errno));
    buffer_free(&start);
    free(path);
    return result;
}

int capture_directory_prune(struct capture_directory *captures, const struct job_list *listed,
                            time_t cutoff, struct error *err)
{
    DIR *directory = opendir(captures->path);
    const struct dirent *item;
    int result = 0;

    if (!directory)
        return error_set(err, "%s: %s", captures->path, strerror(errno));
    while ((item = readdir(directory)) && !stop_requested()) {
        struct span name = span_of(item->d_name);
        int64_t id = span_take_number(&name);

        if (id != UNKNOWN && span_is(name, ".txt") && !job_list_find(listed, id) &&
            prune_file(captures, id, cutoff, err) < 0)
            result = -1;
    }
    closedir(directory);
    return result;
}
