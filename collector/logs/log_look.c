#include "collector/logs/log_look.h"

#include <time.h>

#include "collector/logs/log_file.h"
#include "collector/logs/log_status.h"

/* One look. */
struct look {
    const struct signatures *signatures;
    const struct log_request *request;
    struct log_findings findings;
    struct log_change changes[LOG_FILES];
};

static bool is_unchanged(const struct log_place *place, const struct log_file *file)
{
    return place->floor != UNKNOWN && place->inode == (int64_t)file->facts.stx_ino &&
           place->mark.size == file->size && place->mark.modified == file->modified &&
           place->modified_ns == file->facts.stx_mtime.tv_nsec;
}

static bool is_replaced(const struct log_place *place, const struct log_file *file)
{
    /* A run that empties an earlier run's file may write the very same again. */
    bool is_rewritten = place->floor == file->size && place->mark.size == file->size &&
                        file->modified > place->mark.modified;

    return place->inode != (int64_t)file->facts.stx_ino || is_rewritten ||
           !log_file_continues(file, &place->mark);
}

/* The last `new_bytes` of the text are those from the offset `from` on. The text lasts until the
 * next call. */
static struct span read_new(const struct log_file *file, int64_t floor, int64_t from,
                            size_t *new_bytes)
{
    static char room[LOG_NEWS_BYTES];
    int64_t start = MAX(MAX(floor, from - LOG_NEWS_CONTEXT_BYTES), file->size - LOG_NEWS_BYTES);
    struct span text = log_file_read(file, start, file->size, room);

    /* The end of a line whose start was left out could pass for anything. */
    while (start > from && text.start < text.end && *text.start != '\n' && *text.start != '\r')
        text.start++;
    *new_bytes = span_length(text) - MIN((size_t)MAX(from - start, 0), span_length(text));
    return text;
}

/* The run has written the file's last bytes, but any before those may be an earlier run's. */
static bool is_cause_at_very_end(const struct signatures *signatures, struct span text)
{
    return diagnose(signatures, (struct run_log){.tail = text}, FATAL_ERROR_AT_END).signature;
}

static void read_change(struct look *look, size_t index, const struct log_file *file)
{
    const struct log_request *request = look->request;
    struct log_place *place = &look->findings.status.places[index];
    struct log_change *change = &look->changes[index];
    int64_t from = place->mark.size;
    bool is_first = place->floor == UNKNOWN;
    bool is_start_known = true;

    if (is_first) {
        int64_t start = log_file_start_of_run(file, request, index);

        is_start_known = start != UNKNOWN;
        from = place->floor = MAX(start, 0);
    } else if (is_replaced(place, file)) {
        *place = (struct log_place){.diverged_at = UNKNOWN};
        change->starts_afresh = true;
        from = 0;
    }
    place->mark = log_file_mark(file);
    place->modified_ns = file->facts.stx_mtime.tv_nsec;
    place->inode = (int64_t)file->facts.stx_ino;
    change->is_written = true;
    change->modified = file->modified;
    if (request->is_anothers[index] || from >= file->size)
        return;

    size_t new_bytes;
    struct span text = read_new(file, place->floor, from, &new_bytes);
    struct span notice = is_first ? log_find_last_notice(text) : (struct span){0};

    /* This run goes on, so what Slurm has ended was an earlier one. Its dying words may follow. */
    if (notice.start) {
        text.start = notice.end;
        new_bytes = span_length(text);
        place->floor = file->size - (int64_t)new_bytes;
        is_start_known = false;
    }
    change->has_news = true;
    change->news =
        log_news_read(look->signatures, text, new_bytes, request->task_count, &place->memory);
    if (!is_start_known && change->news.cause.signature &&
        !is_cause_at_very_end(look->signatures, text))
        change->is_anothers = true;
}

/* `end` is where the run's lines end at the latest. */
static void look_at_file(struct look *look, size_t index, int64_t end)
{
    const char *path = look->request->paths[index];
    struct log_status *status = &look->findings.status;
    struct log_file file;

    look->changes[index].is_anothers = look->request->is_anothers[index];
    if (!log_file_stat(&file, path))
        return;
    if (!is_unchanged(&status->places[index], &file)) {
        if (!log_file_open(&file, path))
            return;
        file.size = MIN(file.size, end);
        read_change(look, index, &file);
        log_file_close(&file);
    }
    status->bytes = MAX(status->bytes, 0) + file.size;
}

static struct log_findings look_up_to(const struct signatures *signatures,
                                      const struct log_request *request,
                                      const int64_t ends[LOG_FILES])
{
    struct look look = {signatures, request, .findings = log_findings_none()};

    if (request->status)
        look.findings.status = *request->status;
    if (request->standing)
        look.findings.cause = *request->standing;
    look.findings.status.bytes = UNKNOWN;
    for (size_t index = 0; index < LOG_FILES; index++)
        if (ends[index] != UNKNOWN)
            look_at_file(&look, index, ends[index]);
    log_status_update(&look.findings, signatures, look.changes, request->started_at, time(NULL));
    return look.findings;
}

struct log_findings log_look(const struct signatures *signatures, const struct log_request *request)
{
    return look_up_to(signatures, request, (const int64_t[]){INT64_MAX, INT64_MAX});
}

bool log_look_cause_lasts(const struct signatures *signatures, const struct log_request *request,
                          const int64_t ends[LOG_FILES])
{
    const struct log_status *before = request->status;
    struct log_findings after = look_up_to(signatures, request, ends);

    /* A run's dying words may be an error, which hides a divergence but does not end it. */
    if (!log_cause_is_error(signatures, request->standing))
        return after.status.places[before->cause_file].diverged_at != UNKNOWN;
    return after.cause.signature == request->standing->signature &&
           after.status.cause_at == before->cause_at;
}

static bool shows_work_after_error(const struct signatures *signatures, const struct log_file *file,
                                   int64_t from, int64_t task_count)
{
    struct log_memory memory = {0};
    size_t new_bytes;
    struct span text = read_new(file, 0, from, &new_bytes);

    live_state_assume_death(&memory.lines);
    return log_news_read(signatures, text, new_bytes, task_count, &memory).shows_work;
}

bool log_look_recorded_error_lasts(const struct signatures *signatures,
                                   const struct log_request *request, const int64_t ends[LOG_FILES])
{
    int64_t growth = MAX(ends[0], 0) + MAX(ends[1], 0) - request->recorded.bytes;
    bool lasts = growth >= 0;

    /* Any file that has been written since may have had all of the growth. */
    for (size_t index = 0; index < LOG_FILES && lasts && growth > 0; index++) {
        struct log_file file;

        if (log_file_open(&file, request->paths[index]) &&
            file.modified > request->recorded.written_at)
            lasts = !shows_work_after_error(signatures, &file, MAX(ends[index] - growth, 0),
                                            request->task_count);
        log_file_close(&file);
    }
    return lasts;
}
