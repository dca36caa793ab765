#include "collector/listing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/capture/syntax.h"

#define INDENT "   "
#define NAME_KEY " JobName="

enum {
    NAME_REACH = 2048,     /* a name of 1,024 bytes, and the ids around it */
    MAX_TEXT_BYTES = 4200, /* a key and a path; a submit line can be 2 MiB */
    MAX_TEXT_LINES = 48,   /* from Command= on; Slurm has about 30 keys there */
};

const char *neutralise_next_user_line(struct span record, const char *previous, int64_t uid)
{
    struct span rest = within(record.start, previous ? previous : record.end, NAME_REACH);
    struct label owner = label_printf("(%" PRId64, uid);
    const char *last = NULL;

    while ((rest.start = span_find(rest, "\n" INDENT "UserId="))) {
        rest.start++;

        struct span line = {rest.start, line_end(rest.start, record.end)};
        const char *number = span_find(line, owner.text);
        const char *group = span_find(line, " GroupId=");

        if (number && group && number < group && !is_digit(number[strlen(owner.text)]))
            last = line.start;
    }
    return last;
}

/* Sets the byte at `offset` of each `word` that the buffer holds after `from`. */
static void alter(struct buffer *out, size_t from, const char *word, size_t offset, char byte)
{
    struct span rest = {out->data + from, out->data + out->length};

    for (; (rest.start = span_find(rest, word)); rest.start++)
        out->data[(size_t)(rest.start - out->data) + offset] = byte;
}

/* Spoils the words that would open a header, a record or a user line. */
static void defuse(struct buffer *out, size_t from)
{
    alter(out, from, HEADER_MARK, strlen("JOB"), '_');
    alter(out, from, "JobId=", strlen("JobId"), ':');
    alter(out, from, "GroupId=", strlen("GroupId"), ':');
}

/* Appends `text` as the rest of a line, cut to `limit` bytes. */
static void add_line(struct buffer *out, struct span text, size_t limit)
{
    size_t from = out->length;

    while (text.end > text.start && is_space(text.end[-1]))
        text.end--;
    buffer_append(out, text.start, MIN(span_length(text), limit));
    for (size_t i = from; i < out->length; i++)
        if ((unsigned char)out->data[i] < ' ')
            out->data[i] = ' ';
    buffer_add(out, "\n");
}

/* Which of Slurm's lines the walk through a record has reached. */
struct line_walk {
    const char *end;
    enum key_place last_text; /* the furthest free text; PLACE_UNKNOWN before the first */
    int text_lines;
    const char *std_err; /* the last such line, because a comment before it can hold one too */
};

/* True if the line at `at` is one of Slurm's, rather than more of the text before it. */
static bool opens_line(const struct line_walk *walk, const char *at, enum key *key)
{
    struct span line = {at, line_end(at, walk->end)};
    const char *value;

    if (!span_starts(line, INDENT))
        return false;
    line = span_trim(line);
    *key = key_read(line, &value);
    if (!value)
        return false;

    enum key_place place = keys[*key].place;
    if (walk->last_text == PLACE_UNKNOWN)
        return true;
    if (walk->last_text < PLACE_WORK_DIR)
        return place > walk->last_text && place <= PLACE_WORK_DIR;
    if (walk->std_err && at <= walk->std_err)
        return at == walk->std_err || (place > walk->last_text && place < PLACE_STD_ERR) ||
               (place == PLACE_OTHER_TEXT && walk->last_text == PLACE_OTHER_TEXT);
    return place == PLACE_UNKNOWN || place == PLACE_OTHER_TEXT || place > walk->last_text;
}

/* `body` starts inside the user line, which cannot hold free text. */
static void add_body(struct buffer *out, struct span body)
{
    const char *std_err = span_find_last(body, "\n" INDENT "StdErr=");
    struct line_walk walk = {.end = body.end, .std_err = std_err ? std_err + 1 : NULL};
    const char *open = body.start;
    size_t limit = SIZE_MAX;
    enum key key;

    for (const char *at = body.start; (at = line_end(at, body.end)) < body.end;) {
        if (!opens_line(&walk, ++at, &key))
            continue;
        if (walk.last_text != PLACE_UNKNOWN && ++walk.text_lines > MAX_TEXT_LINES)
            break;
        add_line(out, (struct span){open, at}, limit);
        open = at;
        if (key_is_free_text(key)) {
            walk.last_text = MAX(walk.last_text, keys[key].place);
            limit = MAX_TEXT_BYTES;
        }
    }
    add_line(out, (struct span){open, body.end}, limit);
}

bool neutralise_record(struct span record, const char *user_line, const struct squeue_row *owner,
                       struct buffer *out)
{
    struct span ids = {record.start, line_end(record.start, record.end)};
    const char *group = span_find((struct span){user_line, record.end}, " GroupId=");

    ids.end = span_find(ids, NAME_KEY);
    if (!ids.end || !group || span_find(ids, HEADER_MARK))
        return false;
    buffer_append(out, ids.start, span_length(ids));

    size_t from = out->length;

    add_line(out, (struct span){ids.end, user_line}, MAX_TEXT_BYTES);
    defuse(out, from);
    buffer_printf(out, INDENT "UserId=%.*s(%" PRId64 ") GroupId=", (int)span_length(owner->login),
                  owner->login.start, owner->uid);
    from = out->length;
    add_body(out, (struct span){group + strlen(" GroupId="), record.end});
    defuse(out, from);
    buffer_add(out, "\n");
    return true;
}

void neutralise_finding(enum finding finding, const char *value, struct buffer *out)
{
    size_t from = out->length;

    if (!value || !*value)
        return;

    char *harmless = text_harmless(value, MAX_FINDINGS_BYTES / FINDING_COUNT);

    buffer_printf(out, "%s%s\n", finding_label(finding), harmless);
    defuse(out, from);
    free(harmless);
}

/* A line that starts "JobId=N ", and so may open a record. */
struct start {
    const char *at; /* the end of the text if there is none */
    int64_t id;
    bool is_member; /* of an array or a heterogeneous job */
};

/* Takes all up to and including the next such line off the front. */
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
    static const char *const forecasts[] = {
        "   StartTime=", "   SuspendTime=", "   LastSchedEval=", "   NodeList="};

    for (size_t i = 0; i < ARRAY_SIZE(forecasts); i++)
        if (span_starts(line, forecasts[i]))
            return span_of("");
    if (span_starts(line, "   Priority=")) {
        line.start += strlen("   Priority=");
        span_take_number(&line);
    }
    return line;
}

static int64_t record_hash_of(struct span record)
{
    uint64_t record_hash = 1;

    while (record.start) {
        struct span line = without_forecast(span_split(&record, '\n'));

        record_hash = record_hash * 31 + (uint64_t)hash_bytes(line.start, span_length(line));
    }
    return (int64_t)(record_hash >> 1 | 1);
}

static void end_record(struct listing *listing, struct span record, int64_t next_id)
{
    struct listed_job *job = listing->open;

    if (!job)
        return;
    job->next_id = next_id;
    job->record_hash = record_hash_of(record);
    job->is_unchanged = listing->is_unchanged(listing->context, job);
    if (job->is_unchanged)
        return;
    job->offset = listing->file_size;
    job->length = (int32_t)fwrite(record.start, 1, span_length(record), listing->file);
    listing->file_size += job->length;
}

/* Ends a record at each start among the first `length` bytes, and drops those records. */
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
    if (listing->file)
        fclose(listing->file);
    buffer_free(&listing->record);
}

void listing_discard(struct listing *listing)
{
    for (size_t i = 0; i < listing->list->count; i++) {
        struct listed_job *job = &listing->list->jobs[i];

        job->is_unchanged = false;
        job->starts = job->length = 0;
        job->record_hash = 0;
    }
    listing_free(listing);
    *listing = (struct listing){0};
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

struct span listing_take_candidate(struct span *output, int64_t id)
{
    struct start start;
    struct start next;

    do
        start = take_start(output);
    while (start.id != UNKNOWN && start.id != id);
    if (start.id == UNKNOWN)
        return (struct span){0};

    struct span rest = *output;

    do
        next = take_start(&rest);
    while (next.id != UNKNOWN && !(start.is_member && next.is_member));
    return (struct span){start.at, next.at};
}
