#include "common/capture/parser.h"

#include <inttypes.h>

#include "common/capture/header.h"
#include "common/capture/node_change.h"
#include "common/capture/record.h"
#include "common/capture/syntax.h"
#include "common/capture/to_snapshot.h"
#include "common/capture/values.h"

enum {
    LONGEST_WORTH_KEEPING = 32 * 1024
};

static void repeat_forget(struct repeat *repeat)
{
    buffer_resize(&repeat->text, 0);
}

/* `record` was split from the start of `text`, and reached its end. */
static void repeat_remember(struct repeat *repeat, struct span text, const struct record *record)
{
    static const enum key gap_keys[REPEAT_GAPS] = {KEY_RUN_TIME, KEY_LAST_SCHED_EVAL};
    size_t passed = 0;

    repeat_forget(repeat);
    if (span_length(text) > LONGEST_WORTH_KEEPING || !record->values[KEY_RUN_TIME].start)
        return;
    for (size_t i = 0; i < REPEAT_GAPS; i++) {
        struct span value = record->values[gap_keys[i]];
        bool in_order = value.start && (size_t)(value.start - text.start) >= passed;

        repeat->gaps[i].start = in_order ? (size_t)(value.start - text.start) : passed;
        repeat->gaps[i].end = in_order ? (size_t)(value.end - text.start) : passed;
        passed = repeat->gaps[i].end;
    }
    buffer_append(&repeat->text, text.start, span_length(text));
    repeat->lines_length = (size_t)(line_start(text.start, text.end) - text.start);
    repeat->whole = record_is_whole(record) && !record->torn && passed < repeat->lines_length;
    repeat->line_count = count_lines(text.start, text.end);
}

/* True if `text` is a repeat: of all of repeat->text, or of its lines alone. Sets *run_time. */
static bool repeat_matches(const struct repeat *repeat, struct span text, struct span *run_time)
{
    const char *old = repeat->text.data;
    size_t length = span_length(text);
    size_t at = 0;

    if (repeat->text.length == 0 ||
        (length != repeat->text.length && (length != repeat->lines_length || !repeat->whole)))
        return false;
    for (size_t i = 0; i < REPEAT_GAPS; i++) {
        if (memcmp(old + at, text.start + at, repeat->gaps[i].start - at) != 0)
            return false;
        at = repeat->gaps[i].start;
        if (memcmp(old + at, text.start + at, repeat->gaps[i].end - at) == 0)
            continue;
        for (; at < repeat->gaps[i].end; at++)
            if (old[at] != text.start[at] && !(is_digit(old[at]) && is_digit(text.start[at])))
                return false;
    }
    *run_time = (struct span){text.start + repeat->gaps[0].start, text.start + repeat->gaps[0].end};
    return memcmp(old + at, text.start + at, length - at) == 0;
}

/* One call of parser_feed. */
struct feed {
    struct parser *parser;
    const char *at;
    const char *end;
    enum ending ending;
    const char *next_header; /* at or after the last record; `end` if none; NULL if not sought */
};

void parser_begin(struct parser *parser, struct parser_sink sink, struct position start)
{
    parser->next = start;
    parser->last_header = parser->last_record = (struct position){UNKNOWN, UNKNOWN};
    parser->found_anything = false;
    parser->waiting = false;
    parser->sink = sink;
    parser->header = header_none();
    parser->header_used = false;
    parser->last_was_sparse = false;
    parser->findings.length = 0;
    repeat_forget(&parser->repeat);
    parser_set_file(parser, NULL, (struct file_job){0});
}

void parser_set_file(struct parser *parser, const char *path, struct file_job known)
{
    parser->path = path;
    parser->file = known;
}

void parser_free(struct parser *parser)
{
    buffer_free(&parser->snapshot_text);
    buffer_free(&parser->findings);
    buffer_free(&parser->repeat.text);
}

static void advance(struct feed *feed, const char *to, int64_t lines)
{
    feed->parser->next.offset += to - feed->at;
    feed->parser->next.line += lines;
    feed->at = to;
}

static void report(const struct parser *parser, const char *cause)
{
    if (parser->sink.problem)
        parser->sink.problem(parser->sink.context, parser->next.line, cause);
}

/* The findings, figures and nodes' lines that come with a false header or record go with it. */
static void leave_out(struct parser *parser, const char *what, const char *job_id)
{
    char cause[140];

    snprintf(cause, sizeof(cause),
             "a %s of job %.*s is left out as forged: this file is for job %" PRIu32
             " and its owner",
             what, (int)MIN(strspn(job_id, "0123456789_+abcdefghijklmnopqrstuvwxyz"), 24), job_id,
             parser->file.id);
    report(parser, cause);
    parser->header_used = true;
    parser->findings.length = 0;
    repeat_forget(&parser->repeat);
}

/* Moves past the header that parser->header was read from. */
static void pass_header(struct feed *feed, const char *after)
{
    struct parser *parser = feed->parser;

    parser->header_used = false;
    parser->findings.length = 0;
    parser->found_anything = true;
    parser->last_header = parser->next;
    advance(feed, after, parser->header.line_count);
}

static void use_header(struct feed *feed, const struct header *header, const char *after)
{
    struct parser *parser = feed->parser;

    if (!file_job_admits_header(&parser->file, parser->path, header->job_id)) {
        leave_out(parser, "header", header->job_id);
        advance(feed, after, header->line_count);
        return;
    }
    /* A repeat would inherit these from the snapshot before. */
    if (strcmp(header->job_id, parser->header.job_id) != 0 ||
        strcmp(header->zone, parser->header.zone) != 0)
        repeat_forget(&parser->repeat);
    parser->header = *header;
    pass_header(feed, after);
}

/* Takes a repeat that the file's end, or the next header, proves to be all of its record. */
static bool take_repeat(struct feed *feed)
{
    struct parser *parser = feed->parser;
    struct span text = within(feed->at, feed->end, parser->repeat.text.length);
    struct span rest = {text.end, feed->end};
    struct span run_time;

    if (parser->header_used || !repeat_matches(&parser->repeat, text, &run_time))
        return false;

    struct sample sample = sample_of(&parser->header, &parser->snapshot, value_run_time(run_time));
    bool is_last = feed->ending != ENDING_MORE && text.end == feed->end &&
                   span_length(text) == parser->repeat.lines_length && parser->repeat.whole;
    bool same_header = header_read_again(rest, &parser->header);

    if (!is_last && !same_header && !header_starts(rest))
        return false;
    parser->snapshot.sample = sample;
    parser->sink.snapshot(parser->sink.context, &parser->snapshot, true);
    advance(feed, text.end, parser->repeat.line_count);
    if (same_header)
        pass_header(feed, text.end + parser->header.length);
    return true;
}

static bool header_names_job(const struct parser *parser)
{
    const char *id = parser->header.job_id;

    return !parser->header_used && is_digit(id[0]) && id[strspn(id, "0123456789_+")] == '\0';
}

/* `bounded`: a header or another record follows, so the writer has finished with this one. */
static bool use_record(struct parser *parser, const struct record *record, bool bounded)
{
    struct span state = record->values[KEY_STATE];
    /* Cut down by hand, and so not by a torn write, which would have kept the user line. */
    bool sparse = !record->values[KEY_USER].start;
    bool finished =
        (!record->torn && (bounded || record->closed)) || (sparse && parser->last_was_sparse);

    if (!finished && !record_is_certain(record)) {
        report(parser, "a record is cut off before its state, exit code and submit time are whole");
        return false;
    }
    if (span_length(state) == 0 || span_length(state) > MAX_VALUE_BYTES) {
        if (!sparse)
            report(parser, "a record has no JobState");
        return false;
    }
    parser->found_anything = true;
    if (!record->values[KEY_JOB_ID].start && !header_names_job(parser)) {
        report(parser, "a record has no JobId line, and no header of its own names the job");
        return false;
    }
    record_to_snapshot(record, &parser->header, buffer_span(&parser->findings),
                       &parser->snapshot_text, &parser->snapshot);
    /* An id that is too long to be kept names no job. */
    if (!parser->snapshot.job_id)
        return false;
    if (!file_job_admits_record(&parser->file, &parser->snapshot)) {
        leave_out(parser, "record", parser->snapshot.job_id);
        return false;
    }
    if (file_job_is_sibling(&parser->file, &parser->snapshot))
        parser->snapshot.is_hearsay = 1;
    parser->header_used = true;
    parser->last_was_sparse = sparse;
    parser->sink.snapshot(parser->sink.context, &parser->snapshot, false);
    return true;
}

/* A job's name can spoil its own record, so that a forged one would be the first to be used. The
 * file therefore learns its job from a spoilt record too, if that has reached the name. */
static void learn_from_unused(struct parser *parser, struct record *record, struct span first_line,
                              struct span login)
{
    if (!record->values[KEY_USER].start && !span_find(first_line, "JobName="))
        return;
    record->values[KEY_USER] = login;
    record_to_snapshot(record, &parser->header, (struct span){0}, &parser->snapshot_text,
                       &parser->snapshot);
    file_job_admits_record(&parser->file, &parser->snapshot);
}

static bool follows_blank_line(struct span text, const char *line)
{
    return skip_blanks(line_start(text.start, line - 1), line) == line - 1;
}

/* A writer that died in mid-line leaves the next banner glued to its last value. Returns where
 * that value starts in `text`, which a header follows; or NULL if the last line is only a banner.
 */
static const char *find_torn_value(struct span text)
{
    const char *line = line_start(text.start, text.end);
    struct span words = {skip_blanks(line, text.end), text.end};
    const char *value;

    if (span_length(words) == 0 || !is_letter(*words.start))
        return NULL;
    key_read(words, &value);
    if (!value && (line == text.start || follows_blank_line(text, line)))
        return NULL;

    const char *equals = memrchr(words.start, '=', span_length(words));
    if (equals)
        return equals + 1;
    return *line == ' ' ? words.start : NULL; /* half a key is indented, and a banner is not */
}

/* Returns false if the record must wait for more text. */
static bool take_record(struct feed *feed)
{
    struct parser *parser = feed->parser;
    struct record record;

    if (!feed->next_header || feed->next_header < feed->at) {
        const char *found = header_find((struct span){feed->at, feed->end});

        feed->next_header = found ? found : feed->end;
    }

    struct span text = within(feed->at, feed->next_header, MAX_RECORD_BYTES);
    bool oversized = span_length(text) == MAX_RECORD_BYTES;
    bool before_header = feed->next_header < feed->end;

    record_split(text, &record);
    const char *torn = before_header && !record.followed ? find_torn_value(text) : NULL;
    if (torn) {
        record_split((struct span){text.start, torn}, &record);
        record.torn = true;
        record.end = text.end;
    }
    bool bounded = before_header || (record.followed && !record.undecided);
    bool ready = bounded || oversized || feed->ending == ENDING_SETTLED ||
                 (feed->ending == ENDING_FOR_NOW && record_is_whole(&record));
    if (!ready) {
        parser->waiting = feed->ending == ENDING_FOR_NOW;
        return false;
    }

    struct claimed_owner owner = {0};

    if (parser->file.kind == FILE_OF_HEADER)
        owner = record_claimed_owner(&record, (struct span){feed->at, feed->end});
    if (owner.is_cut_short && feed->ending == ENDING_MORE)
        return false;
    if (owner.is_disputed)
        parser->file.kind = FILE_DISPUTED;
    parser->last_record = parser->next;

    bool used = use_record(parser, &record, before_header || record.followed);
    if (parser->file.kind == FILE_OF_HEADER)
        learn_from_unused(parser, &record,
                          (struct span){text.start, line_end(text.start, text.end)}, owner.login);
    if (used && parser->findings.length == 0 && before_header && record.end == feed->next_header)
        repeat_remember(&parser->repeat, text, &record);
    else
        repeat_forget(&parser->repeat);
    advance(feed, record.end, count_lines(feed->at, record.end));
    return true;
}

/* Returns false if the header must wait for more text. */
static bool take_header(struct feed *feed)
{
    struct header header;
    const char *after;

    switch (header_read((struct span){feed->at, feed->end}, &header, &after)) {
    case HEADER_YES:
        use_header(feed, &header, after);
        return true;
    case HEADER_TORN:
        if (feed->ending == ENDING_MORE)
            return false;
        break;
    case HEADER_NO:
        break;
    }
    advance(feed, feed->at + strlen(HEADER_MARK), 0);
    return true;
}

/* Passes a line that is neither header nor record, or its part before one that is glued on. */
static bool pass_line(struct feed *feed, struct span line)
{
    const char *mark = span_find(line, HEADER_MARK);
    const char *job = boundary_find_glued_job((struct span){line.start, mark ? mark : line.end});

    if (job || mark) {
        advance(feed, job ? job : mark, 0);
        return true;
    }
    if (line.end < feed->end) {
        advance(feed, line.end + 1, 1);
        return true;
    }
    /* Keep enough of an endless line to see what starts at its end. */
    if (span_length(line) > MAX_HEADER_BYTES)
        advance(feed, line.end - MAX_HEADER_BYTES, 0);
    return false;
}

/* Takes all the whole lines of usage that come next. Returns false if there are none. */
static bool take_usage(struct feed *feed)
{
    const char *first = feed->at;

    if (feed->parser->header_used || *first == 'J')
        return false;

    /* A "J" may open a header or a job line that is glued to a torn usage line. */
    struct span rest = within(first, feed->end, MAX_HEADER_BYTES);
    const char *glued = span_find_byte(rest, 'J');

    rest.end = glued ? glued : rest.end;
    for (const char *end; (end = span_find_byte(rest, '\n')) &&
                          header_read_usage((struct span){rest.start, end}, &feed->parser->header);
         rest.start = end + 1)
        advance(feed, end + 1, 1);
    return feed->at > first;
}

static bool take_finding(struct parser *parser, struct span line)
{
    struct span value;

    if (parser->header_used || *line.start == 'J' || finding_read(line, &value) == FINDING_COUNT ||
        span_find(line, HEADER_MARK) || boundary_find_glued_job(line))
        return false;
    if (parser->findings.length + span_length(line) < MAX_FINDINGS_BYTES)
        buffer_append(&parser->findings, line.start, span_length(line) + 1);
    repeat_forget(&parser->repeat);
    return true;
}

static bool take_node_change(struct parser *parser, struct span line)
{
    struct node_change change;

    if (*line.start != 'N' || parser->header_used ||
        strcmp(parser->header.job_id, NODE_CHANGES_ID) != 0 || !node_change_read(line, &change))
        return false;
    repeat_forget(&parser->repeat);
    node_change_clean(&change, &parser->snapshot_text);
    if (parser->sink.node_change)
        parser->sink.node_change(parser->sink.context, &change);
    else
        report(parser, "a node's change stands where only jobs are expected");
    return true;
}

static bool step(struct feed *feed)
{
    struct parser *parser = feed->parser;

    advance(feed, skip_blanks(feed->at, feed->end), 0);
    if (feed->at == feed->end)
        return false;
    if (*feed->at == '\n') {
        advance(feed, feed->at + 1, 1);
        return true;
    }

    if (span_starts((struct span){feed->at, feed->end}, HEADER_MARK))
        return take_header(feed);
    if (take_usage(feed) || take_repeat(feed))
        return true;

    struct span line = {feed->at, line_end(feed->at, feed->end)};
    if (line.end < feed->end && (take_finding(parser, line) || take_node_change(parser, line))) {
        advance(feed, line.end + 1, 1);
        return true;
    }
    if (record_starts((struct span){line.start, MIN(line.end + 1, feed->end)}))
        return take_record(feed);
    return pass_line(feed, line);
}

void parser_feed(struct parser *parser, struct span text, enum ending ending)
{
    struct feed feed = {parser, text.start, text.end, ending, NULL};

    if (parser->next.offset == 0 && span_starts(text, JOB_FILE_BANNER))
        parser->file.kind = FILE_OF_COLLECTOR;
    while (step(&feed))
        continue;
}
