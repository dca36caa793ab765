/* The sections of signatures.txt that hold no signature say how each kind of block starts. A block
 * is bounded, so that output which only looks like the rest of one soon counts as output again. */
#include "collector/diagnose/blocks.h"

enum {
    MESSAGE_LINES = 60,
    PARAGRAPH_LINES = 3, /* that are not indented */
    SHORTEST_RULE = 20,
    SHORTEST_WRAPPED = 65,
    LONGEST_WRAPPED = 80,
    REACH_OF_CANCELLED_STEP = 5, /* lines until srun reports the next of its tasks */
};

static bool fits(const struct blocks *blocks, enum line_class class, const char *text)
{
    return signatures_fit(blocks->signatures, class, text);
}

static size_t indent_of(const char *text)
{
    return strspn(text, " \t");
}

static bool is_ruled(const char *text)
{
    text += indent_of(text);
    return strlen(text) >= SHORTEST_RULE && !text[strspn(text, "-=*%")];
}

/* IPython points at a frame's own line with an arrow in the margin. */
static bool starts_with_arrow(const char *text)
{
    return text[0] == '-' && text[strspn(text, "-")] == '>';
}

static bool name_one_file(const char *frame, const char *other)
{
    return strncmp(frame, other, strcspn(frame, ",") + 1) == 0;
}

/* A handler that raises reports the exception that it caught. One that goes on, and then fails,
 * has an error of its own. The traceback of a caught exception starts in the handler's file. */
static bool handler_raised(const struct blocks *blocks, const struct log_lines *lines)
{
    const struct log_line *frame = &lines->items[blocks->traceback.last_frame];
    const char *source = frame[1].text + indent_of(frame[1].text);

    return span_starts(span_of(source), "raise") &&
           name_one_file(frame->text, lines->items[blocks->exception_first_frame].text);
}

static bool is_own_frame(const struct blocks *blocks, const char *text)
{
    const struct patterns *classes = blocks->signatures->classes;
    struct span captures[FACT_KIND_COUNT];

    for (size_t i = 0; i < classes[LINES_FRAME].count; i++)
        if (patterns_capture(&classes[LINES_FRAME], i, text, captures) &&
            captures[FACT_SCRIPT].start)
            return !patterns_find(&classes[LINES_LIBRARY], captures[FACT_SCRIPT]).start;
    return false;
}

static enum exception_fate fate_by(const struct blocks *blocks, const char *first_frame)
{
    if (fits(blocks, LINES_TOP_FRAME, first_frame))
        return FATE_ENDED_PROGRAM;
    if (fits(blocks, LINES_WORKER_FRAME, first_frame))
        return FATE_ENDED_WORKER;
    return FATE_CAUGHT;
}

/* Above the first frame is the traceback's heading, and above that what a logger said. */
static bool is_announced(const struct blocks *blocks, const struct log_lines *lines)
{
    size_t first = blocks->traceback.first_frame;

    for (size_t above = 1; above <= MIN(first, 2); above++)
        if (fits(blocks, LINES_CAUGHT, lines->items[first - above].text))
            return true;
    return false;
}

static void end_traceback(struct blocks *blocks, struct log_lines *lines)
{
    struct traceback *traceback = &blocks->traceback;
    struct log_line *line = &lines->items[lines->count - 1];
    size_t indent = indent_of(line->text);

    memmove(line->text, line->text + indent, strlen(line->text + indent) + 1);
    line->after_frame = true;
    if (traceback->is_survived) {
        line->role = ROLE_IGNORED;
    } else if (fits(blocks, LINES_EXCEPTION, line->text)) {
        line->role = ROLE_EXCEPTION;
        line->has_own_frame = traceback->has_own_frame;
        line->fate = fate_by(blocks, lines->items[traceback->first_frame].text);
        line->is_announced = is_announced(blocks, lines);
        if (traceback->is_chained) {
            line->block = blocks->exception_block;
            line->is_reraised = traceback->has_direct_cause || handler_raised(blocks, lines);
        }
        blocks->exception_block = line->block;
        blocks->exception_first_frame = traceback->first_frame;
    }
    *traceback = (struct traceback){0};
}

static void mark_traceback(struct blocks *blocks, struct log_lines *lines)
{
    struct traceback *traceback = &blocks->traceback;
    size_t index = lines->count - 1;
    struct log_line *line = &lines->items[index];
    size_t indent = indent_of(line->text);

    if (log_line_is_from_srun(line))
        return;
    if (fits(blocks, LINES_SURVIVED, line->text)) {
        *traceback = (struct traceback){.is_survived = true};
        line->role = ROLE_IGNORED;
    } else if (fits(blocks, LINES_FRAME, line->text)) {
        if (!traceback->in_frames) {
            traceback->first_frame = index;
            traceback->is_survived |= fits(blocks, LINES_SITE_FRAME, line->text);
        }
        traceback->in_frames = true;
        traceback->has_own_frame = traceback->has_own_frame || is_own_frame(blocks, line->text);
        traceback->last_frame = index;
        traceback->indent = indent;
        line->role = ROLE_FRAME;
    } else if (traceback->in_frames &&
               ((indent > 0 && indent >= traceback->indent) || starts_with_arrow(line->text))) {
        line->role = ROLE_SOURCE;
        line->has_arrow = starts_with_arrow(line->text);
    } else if (traceback->in_frames) {
        end_traceback(blocks, lines);
    } else if (fits(blocks, LINES_CHAINED, line->text)) {
        traceback->is_chained = true;
        traceback->has_direct_cause = strstr(line->text, "direct cause") != NULL;
    } else if (traceback->is_survived && !strstr(line->text, "Traceback")) {
        line->role = ROLE_IGNORED;
        traceback->is_survived = false;
    }
}

static bool is_wrapped(const char *above, const char *text)
{
    size_t length = strlen(above);

    return length >= SHORTEST_WRAPPED && length <= LONGEST_WRAPPED && above[length - 1] != '.' &&
           text[0] >= 'a' && text[0] <= 'z';
}

static bool continues_message(struct blocks *blocks, const struct log_line *line)
{
    struct open_message *message = &blocks->message;

    if (message->lines_left == 0 || line->role == ROLE_EXCEPTION)
        return false;
    message->lines_left--;
    if (message->is_boxed)
        return !is_ruled(line->text);
    /* Fortran starts every line with one space. */
    if (indent_of(line->text) > message->indent + 1 || line->text[0] == '\t')
        return true;
    if (fits(blocks, LINES_PROGRESS, line->text) || fits(blocks, LINES_HEADING, line->text))
        return false;
    if (fits(blocks, LINES_EXPLANATION, line->text) ||
        (message->may_wrap && is_wrapped(line[-1].text, line->text)))
        return true;
    return message->paragraph_left-- > 0;
}

static void mark_message(struct blocks *blocks, struct log_lines *lines)
{
    struct open_message *message = &blocks->message;
    struct log_line *line = &lines->items[lines->count - 1];

    if (continues_message(blocks, line)) {
        line->block = message->block;
        if (line->role == ROLE_TEXT)
            line->role = ROLE_MESSAGE;
    } else if (line->role == ROLE_EXCEPTION) {
        *message = (struct open_message){.lines_left = MESSAGE_LINES, .block = line->block};
    } else if (line->role == ROLE_TEXT && fits(blocks, LINES_HEADING, line->text)) {
        *message = (struct open_message){
            .lines_left = MESSAGE_LINES,
            .is_boxed = lines->count > 1 && is_ruled(line[-1].text),
            .may_wrap = true,
            .indent = indent_of(line->text),
            .block = line->block,
        };
    } else {
        *message = (struct open_message){0};
    }
    if (line->text[strlen(line->text) - 1] == ':')
        message->paragraph_left = PARAGRAPH_LINES;
}

/* srun reports the tasks of a cancelled step in the same words as a task that the kernel killed. */
static void mark_cancelled_task(struct blocks *blocks, struct log_line *line)
{
    if (fits(blocks, LINES_STEP_CANCELLED, line->text)) {
        blocks->cancel_reach = REACH_OF_CANCELLED_STEP;
    } else if (blocks->cancel_reach > 0 && fits(blocks, LINES_TASK_KILLED, line->text)) {
        blocks->cancel_reach = REACH_OF_CANCELLED_STEP;
        line->role = ROLE_IGNORED;
    } else if (blocks->cancel_reach > 0) {
        blocks->cancel_reach--;
    }
}

void blocks_mark_last(struct blocks *blocks, struct log_lines *lines)
{
    struct log_line *line = &lines->items[lines->count - 1];

    line->block = lines->count - 1;
    mark_traceback(blocks, lines);
    if (line->role == ROLE_TEXT && fits(blocks, LINES_STACK, line->text))
        line->role = ROLE_IGNORED;
    mark_message(blocks, lines);
    mark_cancelled_task(blocks, line);
}

void blocks_end_paragraph(struct blocks *blocks)
{
    blocks->message.paragraph_left = 0;
}
