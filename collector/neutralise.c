#include "collector/neutralise.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/capture/header.h"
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
