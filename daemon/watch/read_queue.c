#include "daemon/watch/read_queue.h"

#include <utlist.h>

enum {
    MAX_FRESH_IN_A_ROW = 64 /* so that a busy directory cannot starve its backlog */
};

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

        next = pending->next;
        read_queue_add(queue, pending->file,
                       pending->rank == pending->deferred_until ? PART_DEFERRED : PART_FRESH);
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
