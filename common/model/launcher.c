/* launcher.c - matches a job's text with the shapes in launchers.def. */
#include "common/model/launcher.h"

#include <ctype.h>

static const struct launcher launchers[] = {
#include "common/model/launchers.def"
};

/* True if `text` begins with `piece`, which is part of a pattern and has no gap. */
static bool begins_with(const char *text, struct span piece)
{
    for (const char *wanted = piece.start; wanted < piece.end; wanted++, text++) {
        bool fits = *text == *wanted || (*wanted == '?' && isascii(*text) && *text) ||
                    (*wanted == '#' && isxdigit((unsigned char)*text));

        if (!fits)
            return false;
    }
    return true;
}

/* Takes what comes before the next gap, which is * or a name in braces, off a pattern. */
static struct span take_piece(const char **pattern)
{
    struct span piece = {*pattern, *pattern + strcspn(*pattern, "*{")};

    *pattern = piece.end;
    return piece;
}

/* Takes a gap off a pattern, and gives the member of `found` that it names, or NULL. */
static struct span *take_gap(const char **pattern, struct launch *found)
{
    const char *gap = *pattern;

    if (*gap == '*') {
        *pattern = gap + 1;
        return NULL;
    }
    *pattern = strchr(gap, '}') + 1;
    if (span_starts(span_of(gap), "{run}"))
        return &found->run;
    if (span_starts(span_of(gap), "{step}"))
        return &found->step;
    return &found->sample;
}

/* Where `piece` first is in `text`; the pattern's last piece must end the text. Or else NULL. */
static const char *find_piece(struct span text, struct span piece, bool is_last)
{
    if (span_length(piece) > span_length(text))
        return NULL;

    const char *latest = text.end - span_length(piece);

    if (is_last)
        return begins_with(latest, piece) ? latest : NULL;

    bool opens_with_itself = piece.start < piece.end && *piece.start != '?' && *piece.start != '#';

    for (const char *at = text.start; at <= latest; at++) {
        if (opens_with_itself)
            at = span_find_byte((struct span){at, latest + 1}, *piece.start);
        if (!at || begins_with(at, piece))
            return at;
    }
    return NULL;
}

/* A gap never grows once it is closed, so a long text costs little. */
static bool matches(const char *pattern, struct span rest, struct launch *found)
{
    struct span piece = take_piece(&pattern);

    if (!rest.start || span_length(piece) > span_length(rest) || !begins_with(rest.start, piece))
        return false;
    rest.start += span_length(piece);
    while (*pattern) {
        struct span *named = take_gap(&pattern, found);

        piece = take_piece(&pattern);

        const char *at = find_piece(rest, piece, !*pattern);

        if (!at)
            return false;
        if (named && at > rest.start)
            *named = (struct span){rest.start, at};
        rest.start = at + span_length(piece);
    }
    return rest.start == rest.end;
}

/* An owner may put jobherald:notify or jobherald:quiet before or after the launcher's comment. */
static struct span without_our_words(const char *comment)
{
    const char *const separators = " ,;";
    struct span text = span_of(comment);

    while (span_starts(text, "jobherald:")) {
        text.start += strcspn(text.start, separators);
        text.start += strspn(text.start, separators);
    }

    const char *ours = span_find(text, "jobherald:");

    if (!ours)
        return text;
    while (ours > text.start && strchr(separators, ours[-1]))
        ours--;
    return (struct span){text.start, ours};
}

/* A list of shapes ends at the first unused one. */
static bool is_used(const struct job_shape *shape)
{
    return shape->name || shape->comment || shape->command || shape->work_dir || shape->std_out;
}

static bool has_shape(const struct snapshot *job, const struct job_shape *shape,
                      struct launch *found)
{
    return (!shape->name || matches(shape->name, span_of(job->name), found)) &&
           (!shape->comment || matches(shape->comment, without_our_words(job->comment), found)) &&
           (!shape->command || matches(shape->command, span_of(job->command), found)) &&
           (!shape->work_dir || matches(shape->work_dir, span_of(job->work_dir), found)) &&
           (!shape->std_out || matches(shape->std_out, span_of(job->std_out), found));
}

static bool has_launched(const struct launcher *launcher, const struct snapshot *job)
{
    struct launch unused;

    for (size_t i = 0; i < MAX_JOB_SHAPES && is_used(&launcher->signs[i]); i++)
        if (has_shape(job, &launcher->signs[i], &unused))
            return true;
    return false;
}

static struct launch read_names(const struct launcher *launcher, const struct snapshot *job)
{
    struct launch launch = {.launcher = launcher, .step_noun = launcher->step_noun};

    for (size_t i = 0; i < MAX_JOB_SHAPES && is_used(&launcher->names[i]); i++) {
        const struct job_shape *shape = &launcher->names[i];
        struct launch found = {0};

        if (!has_shape(job, shape, &found))
            continue;
        launch.is_numbered |= shape->is_numbered;
        if (!launch.run.start)
            launch.run = found.run;
        if (launch.step.start || !found.step.start)
            continue;
        launch.step = found.step;
        if (shape->step_noun)
            launch.step_noun = shape->step_noun;
        if (job->array_job_id)
            continue;
        launch.sample = found.sample;
        launch.has_no_sample = shape->has_no_sample;
    }
    return launch;
}

struct launch launch_of(const struct snapshot *job)
{
    for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
        if (has_launched(&launchers[i], job))
            return read_names(&launchers[i], job);
    return (struct launch){0};
}

bool launcher_is_interactive(const struct snapshot *job)
{
    for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
        if (launchers[i].is_interactive && has_launched(&launchers[i], job))
            return true;
    return false;
}
