#include "collector/listing.h"

#include <unistd.h>

#include "common/base/hash.h"

struct start {
    const char *at; /* the end of the text if there is none */
    int64_t id;
    bool is_member; /* of an array or a heterogeneous job */
};

/* Takes all up to and including the next line that starts "JobId=N " off the front. */
static struct start take_start(struct span *text)
{
    const char *end = text->end;

    while (text->start < end) {
        const char *newline = span_find_byte(*text, '\n');
        struct span line = {text->start, newline ? newline : end};
        struct start start = {.at = line.start};

        text->start = newline ? newline + 1 : end;
        if (!span_starts(line, "JobId="))
            continue;
        line.start += strlen("JobId=");
        start.id = span_take_number(&line);
        if (start.id == UNKNOWN || !span_take_byte(&line, ' '))
            continue;
        start.is_member = span_starts(line, "ArrayJobId=") || span_starts(line, "HetJobId=");
        return start;
    }
    return (struct start){.at = end, .id = UNKNOWN};
}

/* The scheduler changes these in a waiting job's record, and the daemon uses none of them there. */
static struct span without_forecast(struct span line)
{
    static const char *const keys[] = {
        "   StartTime=", "   SuspendTime=", "   LastSchedEval=", "   NodeList="};

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (span_starts(line, keys[i]))
            return span_of("");
    if (span_starts(line, "   Priority=")) {
        line.start += strlen("   Priority=");
        span_take_number(&line);
    }
    return line;
}

static int64_t digest_of(struct span record)
{
    uint64_t digest = 1;

    while (record.start) {
        struct span line = without_forecast(span_split(&record, '\n'));

        digest = digest * 31 + (uint64_t)hash_bytes(line.start, span_length(line));
    }
    return (int64_t)(digest >> 1 | 1);
}

static void end_record(struct listing *listing, struct span record, int64_t next_id)
{
    struct listed_job *job = listing->open;

    if (!job)
        return;
    job->next_id = next_id;
    job->digest = digest_of(record);
    job->is_unchanged = listing->is_unchanged(listing->context, job);
    if (job->is_unchanged)
        return;
    job->offset = listing->file_size;
    job->length = (int32_t)fwrite(record.start, 1, span_length(record), listing->file);
    listing->file_size += job->length;
}

/* Takes the starts among the first `length` bytes. */
static void take_starts(struct listing *listing, struct buffer *text, size_t length)
{
    const char *first = buffer_text(text);
    const char *record = first;
    struct span rest = {first + listing->scanned, first + length};

    for (struct start start; (start = take_start(&rest)).id != UNKNOWN; record = start.at) {
        struct listed_job *job = job_list_find(listing->list, start.id);

        end_record(listing, (struct span){record, start.at}, start.id);
        listing->open = job && ++job->starts == 1 ? job : NULL;
    }
    listing->scanned = length - (size_t)(record - first);
    if (record > first)
        buffer_drop_front(text, (size_t)(record - first));
}

void listing_take(void *context, struct buffer *text)
{
    struct listing *listing = context;
    const char *first = buffer_text(text);
    const char *newline = memrchr(first + listing->scanned, '\n', text->length - listing->scanned);

    if (newline)
        take_starts(listing, text, (size_t)(newline + 1 - first));
}

bool listing_finish(struct listing *listing, struct buffer *text)
{
    take_starts(listing, text, text->length);
    end_record(listing, buffer_span(text), UNKNOWN);
    listing->is_whole = fflush(listing->file) == 0 && !ferror(listing->file);
    return listing->is_whole;
}

void listing_free(struct listing *listing)
{
    buffer_free(&listing->record);
}

bool listing_starts_truly(const struct listing *listing, const struct listed_job *job)
{
    return listing->is_whole && job && job->starts == 1 && job->lines[BEFORE].start &&
           job->lines[AFTER].start;
}

struct span listing_record(struct listing *listing, const struct listed_job *job, bool *exact)
{
    size_t length = (size_t)job->length;

    buffer_resize(&listing->record, 0);
    if (!listing_starts_truly(listing, job) || length == 0 ||
        pread(fileno(listing->file), buffer_reserve(&listing->record, length), length,
              job->offset) != job->length)
        return (struct span){0};
    buffer_resize(&listing->record, length);
    *exact = job->next_id == UNKNOWN ||
             listing_starts_truly(listing, job_list_find(listing->list, job->next_id));
    return buffer_span(&listing->record);
}

struct span listing_take_answer(struct span *answer, int64_t id)
{
    struct start start;
    struct start next;

    do
        start = take_start(answer);
    while (start.id != UNKNOWN && start.id != id);
    if (start.id == UNKNOWN)
        return (struct span){0};

    struct span rest = *answer;

    do
        next = take_start(&rest);
    while (next.id != UNKNOWN && !(start.is_member && next.is_member));
    return (struct span){start.at, next.at};
}
