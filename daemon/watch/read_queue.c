#include "watch/read_queue.h"

#include <utlist.h>

enum {
    MAX_FRESH_IN_A_ROW = 64 /* so that a busy directory cannot starve its backlog */
};

/* The file's work, marked as in `lane` but not yet linked into it. */
static struct work *lift(struct agenda *agenda, struct file *file, enum lane lane)
{
    struct work *work = file->work;

    if (work) {
        DL_DELETE(agenda->lanes[work->lane], work);
    } else {
        work = file->work = xcalloc(1, sizeof(*work));
        work->file = file;
    }
    work->lane = lane;
    return work;
}

struct work *agenda_add(struct agenda *agenda, struct file *file, enum lane lane)
{
    if (file->work && file->work->lane == LANE_FRESH)
        return file->work;

    struct work *work = lift(agenda, file, lane);
    DL_APPEND(agenda->lanes[lane], work);
    return work;
}

void agenda_continue(struct agenda *agenda, struct file *file)
{
    struct work *work = lift(agenda, file, LANE_BACKLOG);

    DL_PREPEND(agenda->lanes[LANE_BACKLOG], work);
}

void agenda_wait(struct agenda *agenda, struct file *file, int64_t until)
{
    struct work *work = lift(agenda, file, LANE_WAITING);
    struct work *first = agenda->lanes[LANE_WAITING];

    work->rank = until;
    if (!first || until < first->rank) {
        DL_PREPEND(agenda->lanes[LANE_WAITING], work);
        return;
    }

    /* Most waits are equally long, so the place is at or near the end. */
    struct work *before = first->prev;
    while (before->rank > until)
        before = before->prev;
    DL_APPEND_ELEM(agenda->lanes[LANE_WAITING], before, work);
}

void agenda_set_first_scan(struct agenda *agenda, struct work *work, bool in_first_scan)
{
    agenda->first_scan_left += in_first_scan - work->in_first_scan;
    work->in_first_scan = in_first_scan;
}

void agenda_drop(struct agenda *agenda, struct file *file)
{
    struct work *work = file->work;

    if (!work)
        return;
    agenda_set_first_scan(agenda, work, false);
    DL_DELETE(agenda->lanes[work->lane], work);
    free(work);
    file->work = NULL;
}

void agenda_free(struct agenda *agenda)
{
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        while (agenda->lanes[lane])
            agenda_drop(agenda, agenda->lanes[lane]->file);
}

static int compare_age(const struct work *first, const struct work *second)
{
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return strcmp(first->file->path, second->file->path);
}

void agenda_admit_found(struct agenda *agenda)
{
    struct work *found = agenda->lanes[LANE_FOUND];

    DL_SORT(found, compare_age);
    for (struct work *work = found; work; work = work->next)
        work->lane = LANE_BACKLOG;
    DL_CONCAT(found, agenda->lanes[LANE_BACKLOG]);
    agenda->lanes[LANE_BACKLOG] = found;
    agenda->lanes[LANE_FOUND] = NULL;
}

void agenda_end_waits(struct agenda *agenda, int64_t now)
{
    struct work *next = agenda->lanes[LANE_WAITING];

    while (next && next->rank <= now) {
        const struct work *work = next;

        next = work->next;
        agenda_add(agenda, work->file, work->rank == work->batch_at ? LANE_BATCH : LANE_FRESH);
    }
}

struct work *agenda_next(struct agenda *agenda)
{
    struct work *fresh = agenda->lanes[agenda->lanes[LANE_FRESH] ? LANE_FRESH : LANE_BATCH];
    struct work *backlog = agenda->lanes[LANE_BACKLOG];

    if (fresh && (!backlog || agenda->fresh_in_a_row++ < MAX_FRESH_IN_A_ROW))
        return fresh;
    agenda->fresh_in_a_row = 0;
    return backlog;
}

int64_t agenda_due(const struct agenda *agenda)
{
    if (agenda->lanes[LANE_FRESH] || agenda->lanes[LANE_BATCH] || agenda->lanes[LANE_BACKLOG])
        return 0;
    return agenda->lanes[LANE_WAITING] ? agenda->lanes[LANE_WAITING]->rank : INT64_MAX;
}
