#include "collector/sacct_stream.h"

enum {
    MAX_BAD_STEPS = 32,              /* of one job; an alert names only the first that failed */
    MAX_ROW_BYTES = 8 * 1024 * 1024, /* enough for a list of a million tasks */
};

struct reading {
    const struct sacct_stream *stream;
    struct buffer job_row; /* with all its columns; empty before the first */
    struct buffer text;    /* as in struct sacct_record */
    size_t bad_steps;
    bool is_garbled;
};

static void give_record(struct reading *reading)
{
    const struct sacct_stream *stream = reading->stream;
    struct sacct_record record = {.text = buffer_span(&reading->text)};
    struct span row = span_of(buffer_text(&reading->job_row));

    if (sacct_take_columns(&row, stream->delimiter, record.columns, SACCT_STREAM_COLUMN_COUNT))
        stream->record(stream->context, &record);
    buffer_resize(&reading->job_row, 0);
    buffer_resize(&reading->text, 0);
    reading->bad_steps = 0;
}

static bool keeps_step(struct reading *reading, struct span name, const struct span *columns)
{
    if (span_is(name, "batch"))
        return true;
    if (span_is(columns[SACCT_STATE], "COMPLETED") && span_is(columns[SACCT_EXIT_CODE], "0:0"))
        return false;
    return reading->bad_steps++ < MAX_BAD_STEPS;
}

/* Takes one row off the front. Returns false, and leaves the text alone, if it has no whole one. */
static bool take_row(struct reading *reading, struct span *text)
{
    const char *delimiter = reading->stream->delimiter;
    struct span columns[SACCT_STREAM_COLUMN_COUNT];
    struct span rest = *text;

    if (!sacct_take_columns(&rest, delimiter, columns, SACCT_COLUMN_COUNT))
        return false;

    size_t usual_length = (size_t)(rest.start - text->start);

    if (!sacct_take_columns(&rest, delimiter, columns + SACCT_COLUMN_COUNT,
                            SACCT_STREAM_COLUMN_COUNT - SACCT_COLUMN_COUNT))
        return false;

    struct span step = columns[SACCT_ID];

    reading->is_garbled |= span_number(span_split(&step, '.')) == UNKNOWN;
    if (!step.start) {
        give_record(reading);
        buffer_append(&reading->job_row, text->start, (size_t)(rest.start - text->start));
    }
    if (!step.start || keeps_step(reading, step, columns))
        buffer_append(&reading->text, text->start, usual_length);
    *text = rest;
    return true;
}

static void take_cb(void *context, struct buffer *output)
{
    struct reading *reading = context;
    struct span rest = buffer_span(output);

    while (span_length(rest) > 0 && take_row(reading, &rest))
        continue;
    reading->is_garbled |= span_length(rest) > MAX_ROW_BYTES;
    if (output->length > 0)
        buffer_drop_front(output, output->length - (reading->is_garbled ? 0 : span_length(rest)));
    reading->stream->tick(reading->stream->context);
}

/* A script that a site has put around sacct may lose its exit status. */
static int check_end(const struct reading *reading, const struct output *output, struct error *err)
{
    struct span complaints = span_of(buffer_text(&output->complaints));

    while (complaints.start) {
        struct span line = span_split(&complaints, '\n');

        if (span_find(line, "error: ") &&
            (span_find(line, "database") || span_find(line, "slurmdbd:") ||
             span_find(line, "DBD_") || span_find(line, "date range")))
            return error_set(err, "%.*s", (int)MIN(span_length(line), 300), line.start);
    }
    if (reading->is_garbled)
        return error_set(err, "sacct: its output is not the table that was asked for");
    if (span_length(span_trim(span_of(buffer_text(&output->text)))) > 0)
        return error_set(err, "sacct: its output breaks off inside a row");
    return 0;
}

int sacct_stream_run(const struct sacct_stream *stream, const char *const *selection,
                     struct error *err)
{
    struct strings command = sacct_command(&(struct sacct){.cluster = stream->cluster},
                                           stream->delimiter, ",Eligible,Cluster", selection);
    struct reading reading = {.stream = stream};
    struct program program = {(const char *const *)command.items, stream->limit_ms, SIZE_MAX,
                              take_cb, &reading};
    struct output output = {0};
    int result = program_run(&program, &output, err);

    if (result == 0)
        result = check_end(&reading, &output, err);
    if (result == 0)
        give_record(&reading);
    output_free(&output);
    buffer_free(&reading.job_row);
    buffer_free(&reading.text);
    strings_free(&command);
    return result;
}
