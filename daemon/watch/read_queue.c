#include "daemon/watch/read_queue.h"

#include <utlist.h>

#include "common/base/hash.h"
#include "common/base/text.h"

/* uthash starts small and lets chains grow to ten. With 100,000 files each link is a cache miss.
 * This costs 1 MB a watch. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS_LOG2 16U
#define HASH_INITIAL_NUM_BUCKETS (1U << HASH_INITIAL_NUM_BUCKETS_LOG2)

enum {
    MAX_FRESH_IN_A_ROW = 64 /* so that a busy directory cannot starve its backlog */
};

struct file *file_table_find(const struct file_table *files, const char *path)
{
    struct file *file;

    HASH_FIND_STR(files->table, path, file);
    return file;
}

struct file *file_table_add(struct file_table *files, const char *path)
{
    size_t length = strlen(path);
    struct file *file = xcalloc(1, sizeof(*file) + length + 1);
    memcpy(file->path, path, length + 1);
    file->cursor.line = 1;
    HASH_ADD_KEYPTR(hh, files->table, file->path, (unsigned)length, file);
    return file;
}

struct file *file_table_get(struct file_table *files, const char *path)
{
    struct file *file = file_table_find(files, path);

    return file ? file : file_table_add(files, path);
}

void file_table_remove(struct file_table *files, struct file *file)
{
    file_table_set_problem(files, file, (struct file_problem){0});
    file_table_set_error(files, file, 0);
    HASH_DEL(files->table, file);
    free(file);
}

void file_table_free(struct file_table *files)
{
    struct file *file = files->table;

    HASH_CLEAR(hh, files->table);
    while (file) {
        struct file *next = file->hh.next;

        free(file->problem);
        free(file);
        file = next;
    }
    *files = (struct file_table){0};
}

bool file_table_set_problem(struct file_table *files, struct file *file,
                            struct file_problem problem)
{
    if (text_equal(problem.text, file->problem))
        return false;
    text_replace(&file->problem, xstrdup(problem.text));
    file->problem_line = problem.line;
    files->unusable -= file->unusable;
    file->unusable = problem.text && problem.line == UNKNOWN;
    files->unusable += file->unusable;

    uint32_t hash = (uint32_t)hash_text(problem.text);
    if (!problem.text || hash == file->logged)
        return false;
    file->logged = hash;
    return true;
}

void file_table_set_error(struct file_table *files, struct file *file, int error)
{
    files->unreadable += (error != 0) - (file->error != 0);
    file->error = (uint16_t)error;
    if (error && !files->unreadable_example)
        files->unreadable_example = file;
    if (!error && files->unreadable_example == file)
        files->unreadable_example = NULL;
}

void file_table_choose_example(struct file_table *files)
{
    if (files->unreadable == 0)
        return;
    for (struct file *file = files->table; file && !files->unreadable_example; file = file->hh.next)
        if (file->error)
            files->unreadable_example = file;
}

/* The file's pending read, marked as in `part` but not yet linked into it. */
static struct pending_read *take_out(struct read_queue *queue, struct file *file,
                                     enum queue_part part)
{
    struct pending_read *pending = file->pending;

    if (pending) {
        DL_DELETE(queue->parts[pending->part], pending);
    } else {
        pending = file->pending = xcalloc(1, sizeof(*pending));
        pending->file = file;
    }
    pending->part = part;
    return pending;
}

struct pending_read *read_queue_add(struct read_queue *queue, struct file *file,
                                    enum queue_part part)
{
    if (file->pending && file->pending->part == PART_FRESH)
        return file->pending;

    struct pending_read *pending = take_out(queue, file, part);
    DL_APPEND(queue->parts[part], pending);
    return pending;
}

void read_queue_continue(struct read_queue *queue, struct file *file)
{
    struct pending_read *pending = take_out(queue, file, PART_BACKLOG);

    DL_PREPEND(queue->parts[PART_BACKLOG], pending);
}

void read_queue_wait(struct read_queue *queue, struct file *file, int64_t until)
{
    struct pending_read *pending = take_out(queue, file, PART_WAITING);
    struct pending_read *first = queue->parts[PART_WAITING];

    pending->rank = until;
    if (!first || until < first->rank) {
        DL_PREPEND(queue->parts[PART_WAITING], pending);
        return;
    }

    /* Most waits are equally long, so the place is at or near the end. */
    struct pending_read *before = first->prev;
    while (before->rank > until)
        before = before->prev;
    DL_APPEND_ELEM(queue->parts[PART_WAITING], before, pending);
}

void read_queue_set_first_scan(struct read_queue *queue, struct pending_read *pending,
                               bool in_first_scan)
{
    queue->first_scan_left += in_first_scan - pending->in_first_scan;
    pending->in_first_scan = in_first_scan;
}

void read_queue_drop(struct read_queue *queue, struct file *file)
{
    struct pending_read *pending = file->pending;

    if (!pending)
        return;
    read_queue_set_first_scan(queue, pending, false);
    DL_DELETE(queue->parts[pending->part], pending);
    free(pending);
    file->pending = NULL;
}

void read_queue_free(struct read_queue *queue)
{
    for (size_t part = 0; part < PART_COUNT; part++)
        while (queue->parts[part])
            read_queue_drop(queue, queue->parts[part]->file);
}

static int compare_age(const struct pending_read *first, const struct pending_read *second)
{
    if (first->is_history != second->is_history)
        return first->is_history ? 1 : -1;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return strcmp(first->file->path, second->file->path);
}

void read_queue_admit_found(struct read_queue *queue)
{
    struct pending_read *found = queue->parts[PART_FOUND];

    DL_SORT(found, compare_age);
    for (struct pending_read *pending = found; pending; pending = pending->next)
        pending->part = PART_BACKLOG;
    DL_CONCAT(found, queue->parts[PART_BACKLOG]);
    queue->parts[PART_BACKLOG] = found;
    queue->parts[PART_FOUND] = NULL;
}

void read_queue_end_waits(struct read_queue *queue, int64_t now)
{
    struct pending_read *next = queue->parts[PART_WAITING];

    while (next && next->rank <= now) {
        const struct pending_read *pending = next;
        bool was_deferred = pending->rank == pending->deferred_until;

        next = pending->next;
        read_queue_add(queue, pending->file, was_deferred ? PART_DEFERRED : PART_FRESH);
    }
}

struct pending_read *read_queue_next(struct read_queue *queue)
{
    struct pending_read *fresh =
        queue->parts[queue->parts[PART_FRESH] ? PART_FRESH : PART_DEFERRED];
    struct pending_read *backlog = queue->parts[PART_BACKLOG];

    if (fresh && (!backlog || queue->fresh_in_a_row++ < MAX_FRESH_IN_A_ROW))
        return fresh;
    queue->fresh_in_a_row = 0;
    return backlog;
}

int64_t read_queue_due(const struct read_queue *queue)
{
    if (queue->parts[PART_FRESH] || queue->parts[PART_DEFERRED] || queue->parts[PART_BACKLOG])
        return 0;
    return queue->parts[PART_WAITING] ? queue->parts[PART_WAITING]->rank : INT64_MAX;
}
