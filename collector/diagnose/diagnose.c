/* Splits the end of a log into clean lines, and marks the parts of its tracebacks. Then it reads
 * upwards from the end, and takes the first cause that it meets. It stops where the output shows
 * that the job went on, because an error above that was survived. */
#include "collector/diagnose/diagnose.h"

#include <stdlib.h>

#include "common/base/charset.h"
#include "common/base/clock.h"
#include "common/base/text.h"

enum {
    /* Of a longer line, the start and the end are kept: an error may follow a progress bar. */
    HEAD_BYTES = 700,
    END_BYTES = 300,
    MAX_PREFIXES = 4,
    TIME_LIMIT_MS = 1000,
    /* Lines of ordinary output that may follow a match. A site's epilog can be long. */
    REACH_OF_CAUSE = 60,
    REACH_OF_WEAK = 3,
    REACH_ABOVE_WEAK = 6,
    PROGRESS_THAT_SURVIVES = 2,
    REACH_OF_CANCELLED_STEP = 5, /* lines until srun reports the next of its tasks */
};

struct log_line {
    char *text;       /* valid UTF-8 of bounded length, with no colour codes or prefix */
    bool is_inert;    /* neither a cause nor output: a frame, or an error that was survived */
    bool after_frame; /* the first line after the frames */
};

struct log_lines {
    struct log_line *items; /* none is blank */
    size_t count;
};

/* A progress bar ends its lines with a carriage return alone. */
static struct span take_line(struct span *text)
{
    struct span line = {text->start, text->start};

    while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    text->start = MIN(line.end + 1, text->end);
    return line;
}

/* Patterns know only the plain space, so a no-break space would hide a secret or a cause. */
static void add_printable(struct buffer *out, struct span line)
{
    for (const char *at = line.start; at < line.end; at++) {
        if (span_starts((struct span){at, line.end}, "\033[")) {
            for (at += 2; at + 1 < line.end && !is_letter(*at);)
                at++;
        } else if ((unsigned char)*at >= 0x80) {
            struct span rest = {at, line.end};
            uint32_t seen = character_as_seen(utf8_take_character(&rest));

            if (seen != 0)
                utf8_add_character(out, seen);
            at = rest.start - 1;
        } else if (*at >= ' ' || *at == '\t') {
            buffer_append(out, at, 1);
        }
    }
}

static char *clean(const struct signatures *signatures, struct span raw)
{
    struct buffer printable = {0};
    struct buffer out = {0};

    add_printable(&printable, raw);

    struct span line = span_of(buffer_text(&printable));

    for (int i = 0; i < MAX_PREFIXES; i++) {
        struct span head = {line.start, line.start + MIN(span_length(line), HEAD_BYTES)};
        struct span prefix = patterns_find(&signatures->classes[LINES_PREFIX], head);

        if (prefix.start != line.start)
            break;
        line.start = prefix.end;
    }
    while (line.end > line.start && is_space(line.end[-1]))
        line.end--;
    if (span_length(line) > HEAD_BYTES + END_BYTES) {
        utf8_add_repaired(&out, (struct span){line.start, line.start + HEAD_BYTES});
        buffer_add(&out, " … ");
        line.start = line.end - END_BYTES;
    }
    utf8_add_repaired(&out, line);
    buffer_free(&printable);
    return buffer_take(&out);
}

/* How far a traceback has come. */
struct traceback {
    bool in_frames;
    bool is_survived;
    size_t indent; /* of its last frame: a workflow manager indents the whole of it */
};

static void mark(const struct signatures *signatures, struct traceback *traceback,
                 struct log_line *line)
{
    size_t indent = strspn(line->text, " \t");

    if (patterns_fit(&signatures->classes[LINES_SURVIVED], line->text)) {
        *traceback = (struct traceback){.is_survived = true};
        line->is_inert = true;
    } else if (patterns_fit(&signatures->classes[LINES_FRAME], line->text)) {
        traceback->in_frames = line->is_inert = true;
        traceback->indent = indent;
    } else if (traceback->in_frames && indent > 0 && indent >= traceback->indent) {
        line->is_inert = true;
    } else if (traceback->in_frames) {
        memmove(line->text, line->text + indent, strlen(line->text + indent) + 1);
        line->after_frame = true;
        line->is_inert = traceback->is_survived;
        *traceback = (struct traceback){0};
    } else if (traceback->is_survived && !strstr(line->text, "Traceback")) {
        line->is_inert = true;
        traceback->is_survived = false;
    }
}

/* srun reports the tasks of a cancelled step in the same words as a task that the kernel killed.
 * `reach` counts down the lines in which such a report is still expected. */
static void mark_cancelled_tasks(const struct signatures *signatures, int *reach,
                                 struct log_line *line)
{
    if (patterns_fit(&signatures->classes[LINES_STEP_CANCELLED], line->text)) {
        *reach = REACH_OF_CANCELLED_STEP;
    } else if (*reach > 0 && patterns_fit(&signatures->classes[LINES_TASK_KILLED], line->text)) {
        *reach = REACH_OF_CANCELLED_STEP;
        line->is_inert = true;
    } else if (*reach > 0) {
        --*reach;
    }
}

static void log_lines_free(struct log_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (struct log_lines){0};
}

/* Gives no lines if the monotonic clock passes `deadline_ms`. */
static struct log_lines log_lines_split(const struct signatures *signatures, struct span tail,
                                        int64_t deadline_ms)
{
    struct log_lines lines = {0};
    struct traceback traceback = {0};
    int cancel_reach = 0;

    if (span_length(tail) > LOG_TAIL_BYTES)
        tail.start = tail.end - LOG_TAIL_BYTES;
    while (span_length(tail) > 0) {
        bool is_judged = span_length(tail) <= LOG_JUDGED_BYTES;
        struct log_line line = {.text = clean(signatures, take_line(&tail))};

        if (!line.text[0]) {
            free(line.text);
            continue;
        }
        mark(signatures, &traceback, &line);
        mark_cancelled_tasks(signatures, &cancel_reach, &line);
        line.is_inert |= !is_judged;
        lines.items = array_grow(lines.items, lines.count, sizeof(line));
        lines.items[lines.count++] = line;
        if (clock_monotonic_ms() > deadline_ms) {
            log_lines_free(&lines);
            break;
        }
    }
    return lines;
}

struct search {
    const struct signatures *signatures;
    struct log_lines lines;
    int64_t deadline_ms;
    enum strictness strictness;
    int output;   /* ordinary lines since the end, or the last match */
    int progress; /* of those, lines that show work */
    const struct signature *best;
    size_t best_line;
};

static const struct signature *match_among(const struct search *search, const struct log_line *line,
                                           size_t first, size_t end)
{
    for (size_t i = first; i < end && clock_monotonic_ms() <= search->deadline_ms; i++) {
        const struct signature *signature = &search->signatures->items[i];

        if (patterns_fit(&signature->match, line->text) ||
            (line->after_frame && patterns_fit(&signature->after_frame, line->text)))
            return signature;
    }
    return NULL;
}

/* Returns false for a line that is neither a match nor output. A site's signatures and noise
 * come before the built-in ones. */
static bool classify(const struct search *search, const struct log_line *line,
                     const struct signature **match)
{
    const struct signatures *all = search->signatures;

    if (line->is_inert || patterns_fit(&all->site_noise, line->text))
        return false;
    if ((*match = match_among(search, line, 0, all->site_count)))
        return true;
    if (patterns_fit(&all->classes[LINES_NOISE], line->text))
        return false;
    *match = match_among(search, line, all->site_count, all->count);
    return true;
}

static bool counts(const struct search *search, const struct signature *match)
{
    if (search->strictness == FATAL_ERROR_AT_END && !search->best &&
        (match->survivable || match->kind == SIGNATURE_WEAK || match->kind == SIGNATURE_SETUP))
        return false;
    if (match->kind == SIGNATURE_SETUP)
        return search->output == 0;
    return match->kind != SIGNATURE_WEAK ||
           (search->output <= REACH_OF_WEAK && search->progress == 0);
}

static bool is_in_reach(const struct search *search)
{
    const struct signature *best = search->best;
    int reach = 0;

    if (best && best->kind == SIGNATURE_WEAK)
        reach = REACH_ABOVE_WEAK;
    else if (best || search->strictness == ERROR_NEAR_END)
        reach = REACH_OF_CAUSE;
    return search->output <= reach && search->progress < PROGRESS_THAT_SURVIVES &&
           (!best || best->kind != SIGNATURE_CAUSE) && clock_monotonic_ms() <= search->deadline_ms;
}

/* Of two matches of one kind the upper wins, as errors follow from one another. */
static void consider(struct search *search, size_t index)
{
    const struct patterns *classes = search->signatures->classes;
    const struct log_line *line = &search->lines.items[index];
    const struct signature *match;

    if (!search->best && patterns_fit(&classes[LINES_CANCELLED], line->text)) {
        search->strictness = FATAL_ERROR_AT_END;
        search->output = 0;
    }
    if (!classify(search, line, &match))
        return;
    if (!match) {
        search->output++;
        if (patterns_fit(&classes[LINES_SUCCEEDED], line->text))
            search->progress += PROGRESS_THAT_SURVIVES;
        else if (patterns_fit(&classes[LINES_PROGRESS], line->text))
            search->progress++;
    } else if (counts(search, match) && (!search->best || match->kind >= search->best->kind)) {
        search->best = match;
        search->best_line = index;
        search->output = search->progress = 0;
    }
}

/* A script goes on after its environment failed to load, and then fails for lack of a program or
 * module. So a setup error further up is the better cause. */
static void prefer_setup_error(struct search *search)
{
    const struct signatures *all = search->signatures;

    for (size_t index = 0; index < search->best_line && clock_monotonic_ms() <= search->deadline_ms;
         index++) {
        const struct log_line *line = &search->lines.items[index];
        const struct signature *match = NULL;

        for (size_t i = 0; i < all->count && !match; i++)
            if (all->items[i].kind == SIGNATURE_SETUP)
                match = match_among(search, line, i, i + 1);
        if (match && classify(search, line, &match) && match) {
            search->best = match;
            search->best_line = index;
        }
    }
}

/* How many lines came before Slurm signalled the job. It writes a line for the job and for each
 * step, in any order, and their last words may lie between those. */
static size_t lines_before_signal(const struct search *search)
{
    const struct patterns *cancelled = &search->signatures->classes[LINES_CANCELLED];
    size_t before = search->lines.count;

    for (size_t index = search->lines.count; index-- > 0;) {
        if (before < search->lines.count && before - index > REACH_OF_CAUSE)
            break;
        if (patterns_fit(cancelled, search->lines.items[index].text))
            before = index;
    }
    return before;
}

static void copy_error_line(const struct search *search, struct diagnosis *diagnosis)
{
    const struct log_lines *lines = &search->lines;
    size_t index = search->best_line;

    if (search->best->shown < 0 && index > 0)
        index--;
    else if (search->best->shown > 0 && index + 1 < lines->count)
        index++;

    struct span line = span_trim(span_of(lines->items[index].text));
    bool goes_on = span_length(line) > 0 && line.end[-1] == ':' && index + 1 < lines->count;
    char *whole = xasprintf("%s%s%s", line.start, goes_on ? " " : "",
                            goes_on ? span_trim(span_of(lines->items[index + 1].text)).start : "");

    memcpy(diagnosis->line, whole, text_fit(whole, sizeof(diagnosis->line) - 1));
    free(whole);
}

struct diagnosis diagnose(const struct signatures *signatures, struct span tail,
                          enum strictness strictness)
{
    struct search search = {signatures, .deadline_ms = clock_monotonic_ms() + TIME_LIMIT_MS,
                            .strictness = strictness};
    struct diagnosis diagnosis = {0};

    search.lines = log_lines_split(signatures, tail, search.deadline_ms);

    size_t index = search.lines.count;

    if (strictness == FATAL_ERROR_BEFORE_SIGNAL) {
        index = lines_before_signal(&search);
        search.strictness = FATAL_ERROR_AT_END;
    }
    while (index-- > 0 && is_in_reach(&search))
        consider(&search, index);
    if (search.best && search.best->after_setup)
        prefer_setup_error(&search);
    diagnosis.signature = search.best;
    if (search.best) {
        copy_error_line(&search, &diagnosis);

        char *quote = diagnosis_quote(signatures, &diagnosis);

        memcpy(diagnosis.excerpt.lines[0], quote, strlen(quote));
        diagnosis.excerpt.count = quote[0] != '\0';
        free(quote);
    }
    log_lines_free(&search.lines);
    return diagnosis;
}

char *diagnosis_quote(const struct signatures *signatures, const struct diagnosis *diagnosis)
{
    /* Masked before it is cut, so that no secret is left too short to be known as one. */
    char *masked = patterns_replace(&signatures->classes[LINES_SECRET], diagnosis->line, "***");
    char *quote = text_harmless(masked ? masked : "", QUOTE_BYTES);

    free(masked);
    return quote;
}
