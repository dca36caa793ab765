/* reader_rig.h - runs a real reader on the folder "captures", and stands in for the loop. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "daemon/watch/reader.h"
#include "support/fake_job.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define FILE_1 "captures/1.txt"
#define NEVER HOUR_MS

/* Check runs each test in a process of its own, so each has a fresh rig. */
static struct {
    struct reader *reader;
    atomic_int wakes;
    /* A word for each entry or other batch: "1:FAILED", "1:FAILED(history)", "gone:1.txt". */
    struct buffer told;
    size_t snapshots; /* with repeats */
    size_t file_batches;
    size_t largest_batch;
    bool scanned;
    struct cursor cursor; /* these two of the last batch of a file other than a marker */
    char problem[256];
    int markers;
} rig;

static inline void rig_wake_cb(void *context)
{
    (void)context;
    rig.wakes++;
}

static inline void rig_stop(void *unused)
{
    (void)unused;
    reader_destroy(rig.reader);
    rig.reader = NULL;
    buffer_free(&rig.told);
    rig.snapshots = rig.file_batches = 0;
}

/* The log goes to the file "reader.log". */
static inline void rig_create(int64_t poll_interval_ms, int64_t settle_ms, int64_t cutoff_ms)
{
    struct watch_settings settings = {
        .directory = sandbox_keep(xstrdup(sandbox_absolute("captures"))),
        .recursive = true,
        .poll_interval_ms = poll_interval_ms,
        .settle_ms = settle_ms,
    };
    int log = open("reader.log", O_WRONLY | O_CREAT | O_APPEND, 0600);

    ck_assert_int_ge(dup2(log, STDERR_FILENO), 0);
    close(log);
    sandbox_mkdir("captures");
    fake_clock_start();
    rig.reader = reader_create(&settings, cutoff_ms, (struct waker){rig_wake_cb, NULL});
    sandbox_defer(rig_stop, NULL);
}

static inline void rig_note(const struct batch *batch)
{
    rig.scanned |= batch->kind == BATCH_SCANNED;
    if (batch->kind == BATCH_GONE)
        buffer_printf(&rig.told, "gone:%s ", batch->path);
    if (batch->kind != BATCH_FILE)
        return;
    if (strncmp(batch->path, "marker", strlen("marker")) == 0) {
        rig.markers += batch->entry_count > 0;
        return;
    }
    rig.file_batches++;
    rig.largest_batch = MAX(rig.largest_batch, batch->entry_count);
    rig.cursor = batch->cursor;
    snprintf(rig.problem, sizeof(rig.problem), "%s", batch->problem ? batch->problem : "");
    for (size_t i = 0; i < batch->entry_count; i++) {
        const struct batch_entry *entry = &batch->entries[i];
        struct span repeats = buffer_span(&entry->repeats.changes);
        struct sample sample = entry->snapshot.sample;

        do
            rig.snapshots++;
        while (repeats_take(&repeats, &sample));
        buffer_printf(&rig.told, "%s:%s%s ", entry->snapshot.job_id, entry->snapshot.state,
                      batch->history ? "(history)" : "");
    }
}

/* Returns all that was told so far. */
static inline const char *rig_take(bool routine_too)
{
    struct batch *list =
        batch_queue_take(reader_batches(rig.reader), routine_too ? TAKE_ALL : TAKE_NEWS);

    for (const struct batch *batch = list; batch; batch = batch->next)
        rig_note(batch);
    batches_free(list);
    return buffer_text(&rig.told);
}

/* Takes all batches, and then tests the condition. */
#define RIG_AWAIT(condition) WAIT_UNTIL((rig_take(true), (condition)))
#define RIG_AWAIT_TOLD(part) WAIT_UNTIL(strstr(rig_take(true), part))

static inline void rig_launch(void)
{
    struct error err;

    ck_assert_int_eq(reader_start(rig.reader, &err), 0);
}

static inline void rig_catch_up(void)
{
    RIG_AWAIT(batch_queue_status(reader_batches(rig.reader)).caught_up);
    rig_take(true);
}

static inline void rig_start(int64_t poll_interval_ms, int64_t settle_ms)
{
    rig_create(poll_interval_ms, settle_ms, UNKNOWN);
    rig_launch();
    rig_catch_up();
}

/* Waits until the reader has looked at every change so far: it takes them in order. */
static inline const char *rig_sync(bool routine_too)
{
    int before = rig.markers;

    sandbox_write("marker", fake_job_snapshot(FAKE_JOB(99)));
    ck_assert_int_eq(rename("marker", sandbox_format("captures/marker%d", before)), 0);
    WAIT_UNTIL((rig_take(routine_too), rig.markers > before));
    return buffer_text(&rig.told);
}

static inline const char *rig_snapshot(int id, const char *state)
{
    return fake_job_snapshot(FAKE_JOB(id, .state = state));
}
