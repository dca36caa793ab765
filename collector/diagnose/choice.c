/* Reads upwards from the end to the last error, and on to the first error of that run of errors.
 * It stops where the output shows that the job went on, because an error above that was survived.
 */
#include "collector/diagnose/choice.h"

#include "common/base/clock.h"
#include "common/base/text.h"

enum {
    /* Lines of ordinary output that may follow a match. A site's epilog can be long. */
    REACH_OF_CAUSE = 60,
    REACH_OF_WEAK = 3,
    REACH_ABOVE_WEAK = 6,
    REACH_ABOVE_CAUSE = 1,
    PROGRESS_THAT_SURVIVES = 2,
    LAST_REDRAWS = 3, /* each open progress bar is drawn once more as its program dies */
    DYING_WORDS = 5,  /* more output than this after Slurm's signal is a later run's */
    SCRIPT_LINES = 8, /* what a script may say between its program's crash and a requeue */
    TRACE_SAMPLE = 10,
    REACH_OF_SHOWN = 6, /* lines between a match and its error line */
};

/* What lies between a line and the end, or the best match so far. */
struct distance {
    int output;     /* ordinary lines */
    int progress;   /* of those, lines that show work */
    int afterwords; /* of those, what a script or another rank prints after a program has died */
    int redraws;
};

struct search {
    const struct signatures *signatures;
    const struct log_lines *lines;
    int64_t deadline_ms;
    enum strictness strictness;
    int script_lines; /* how many more ordinary lines may be passed over as the script's */
    struct distance below;
    const struct signature *best;
    size_t best_line;
};

static bool fits(const struct search *search, enum line_class class, const struct log_line *line)
{
    return signatures_fit(search->signatures, class, line->text);
}

static bool has_time(const struct search *search)
{
    return clock_monotonic_ms() <= search->deadline_ms;
}

static bool is_match(const struct signature *signature, const struct log_line *line)
{
    return patterns_fit(&signature->match, line->text) ||
           (line->after_frame && patterns_fit(&signature->after_frame, line->text));
}

static const struct signature *match_among(const struct search *search, const struct log_line *line,
                                           size_t first, size_t end)
{
    for (size_t i = first; i < end && has_time(search); i++) {
        const struct signature *signature = &search->signatures->items[i];

        if (signature->kind > SIGNATURE_GUESS && is_match(signature, line))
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

    if (line->role == ROLE_FRAME || line->role == ROLE_SOURCE || line->role == ROLE_IGNORED ||
        patterns_fit(&all->site_noise, line->text))
        return false;
    if ((*match = match_among(search, line, 0, all->site_count)))
        return true;
    if (!log_line_says_something(all, line))
        return false;
    *match = match_among(search, line, all->site_count, all->count);
    return *match || line->role != ROLE_MESSAGE;
}

const struct signature *signature_of_line(const struct signatures *signatures,
                                          const struct log_line *line)
{
    struct search search = {.signatures = signatures, .deadline_ms = INT64_MAX};
    const struct signature *match = NULL;

    classify(&search, line, &match);
    return match;
}

static bool is_fatal(const struct signature *signature)
{
    return signature->kind >= SIGNATURE_CAUSE && !signature->survivable;
}

/* A library's own threads and finalizers often fail as a healthy program exits. */
static bool is_housekeeping(const struct log_line *line)
{
    return line->role == ROLE_EXCEPTION && !line->has_own_frame && line->fate != FATE_ENDED_PROGRAM;
}

/* False if the job may have survived this match. */
static bool counts(const struct search *search, const struct signature *match,
                   const struct log_line *line)
{
    const struct distance *below = &search->below;

    if (search->strictness != ERROR_NEAR_END && !search->best && below->output > 0 &&
        (line->fate != FATE_ENDED_PROGRAM || line->is_announced))
        return false;
    if (search->strictness == FATAL_ERROR_AT_END && !search->best &&
        (match->survivable || match->kind == SIGNATURE_WEAK || match->kind == SIGNATURE_SETUP))
        return false;
    if (search->strictness == FATAL_ERROR_AT_END && !search->best &&
        match->kind != SIGNATURE_ROOT && is_housekeeping(line))
        return false;
    if (match->kind == SIGNATURE_SETUP)
        return below->output == 0;
    return match->kind != SIGNATURE_WEAK ||
           (below->output <= REACH_OF_WEAK && below->progress == 0);
}

static bool is_in_reach(const struct search *search)
{
    const struct signature *best = search->best;
    const struct distance *below = &search->below;

    if (below->progress >= PROGRESS_THAT_SURVIVES || !has_time(search))
        return false;
    if (!best && search->strictness != ERROR_NEAR_END)
        return below->output == below->afterwords && below->output <= REACH_OF_CAUSE;
    if (!best || best->kind < SIGNATURE_WEAK)
        return below->output <= REACH_OF_CAUSE;
    if (fits(search, LINES_INNERMOST, &search->lines->items[search->best_line]))
        return false;
    if (is_fatal(best))
        return below->output <= REACH_ABOVE_CAUSE && below->progress == 0;
    return below->output <= REACH_ABOVE_WEAK;
}

/* The general signatures come last in their file. */
static bool is_more_specific(const struct signature *one, const struct signature *other)
{
    return one < other && !text_equal(one->id, other->id);
}

/* Whether `upper` says more than the best match so far, which is lower in the same block. */
static bool says_more(const struct search *search, const struct signature *match,
                      const struct log_line *upper)
{
    const struct log_line *lower = &search->lines->items[search->best_line];

    if (lower->role != ROLE_EXCEPTION)
        return !is_more_specific(search->best, match);
    if (!lower->is_reraised)
        return false;
    if (is_more_specific(search->best, match))
        return false;
    return is_more_specific(match, search->best) || text_equal(upper->text, lower->text) ||
           (upper->role == ROLE_EXCEPTION && fits(search, LINES_WRAPPER, lower));
}

/* Errors follow from one another, so the upper of two wins unless it is the weaker. */
static bool beats_best(const struct search *search, const struct signature *match,
                       const struct log_line *line)
{
    const struct signature *best = search->best;

    if (!best)
        return true;
    if (match->kind < SIGNATURE_CAUSE || best->kind < SIGNATURE_CAUSE) {
        if (match->kind == SIGNATURE_CONSEQUENCE && best->kind == SIGNATURE_CONSEQUENCE)
            return match <= best;
        return match->kind >= best->kind;
    }

    const struct log_line *lower = &search->lines->items[search->best_line];

    if (best->kind == SIGNATURE_ROOT && match != best)
        return false;
    if (line->block == lower->block)
        return says_more(search, match, line);
    if (line->fate == FATE_CAUGHT && lower->fate == FATE_ENDED_PROGRAM &&
        !fits(search, LINES_WRAPPER, lower))
        return false;
    return is_fatal(match) || !is_fatal(best);
}

static void count_output(struct search *search, const struct log_line *line)
{
    struct distance *below = &search->below;

    if (fits(search, LINES_REDRAW, line) && below->redraws++ < LAST_REDRAWS)
        return;
    below->output++;
    if (fits(search, LINES_SUCCEEDED, line))
        below->progress += PROGRESS_THAT_SURVIVES;
    else if (fits(search, LINES_PROGRESS, line))
        below->progress++;
    else if (fits(search, LINES_AFTERWORD, line))
        below->afterwords++;
}

static bool shows_work(const struct search *search, const struct log_line *line)
{
    if (fits(search, LINES_NEXT_ATTEMPT, line))
        return false;
    return fits(search, LINES_PROGRESS, line) || fits(search, LINES_ADVANCE, line) ||
           fits(search, LINES_SUCCEEDED, line);
}

static void consider(struct search *search, size_t index)
{
    const struct log_line *line = &search->lines->items[index];
    const struct signature *match;

    /* The lines above Slurm's notice of a cancellation are an earlier run's, so stop there. */
    if (fits(search, LINES_CANCELLED, line))
        search->below.progress += PROGRESS_THAT_SURVIVES;
    if (search->script_lines > 0 && fits(search, LINES_SAVED, line))
        search->script_lines = 0;
    if (!classify(search, line, &match))
        return;
    if (!match && !search->best && search->script_lines > 0 && !shows_work(search, line)) {
        search->script_lines--;
    } else if (!match) {
        search->script_lines = 0;
        count_output(search, line);
    } else if (counts(search, match, line) && beats_best(search, match, line)) {
        search->best = match;
        search->best_line = index;
        search->below = (struct distance){0};
    }
}

/* A script goes on after its environment failed to load, and then fails for lack of a program or
 * module. So a setup error further up is the better cause. */
static void prefer_setup_error(struct search *search)
{
    const struct signatures *all = search->signatures;

    for (size_t index = search->lines->first_judged; index < search->best_line && has_time(search);
         index++) {
        const struct log_line *line = &search->lines->items[index];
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
 * step, in any order, and their last words may lie between those. A program that is warned, or that
 * requeues itself, may tell of its signal before Slurm does. */
static size_t lines_before_signal(const struct search *search)
{
    const struct log_lines *lines = search->lines;
    bool was_ended_by_slurm = search->strictness == FATAL_ERROR_BEFORE_SIGNAL;
    size_t before = lines->count;
    int job_notices = 0;

    for (size_t index = lines->count; index-- > 0;) {
        const struct log_line *line = &lines->items[index];
        bool is_near = before - index <= REACH_OF_CAUSE;

        /* A run has one notice for the job, so the one above it is an earlier run's. */
        if ((before < lines->count && !is_near) ||
            (strstr(line->text, "*** JOB ") && ++job_notices > 1))
            break;
        /* The other ranks notice a lost node before Slurm does. */
        if (was_ended_by_slurm && is_near && fits(search, LINES_LOST_NODE, line))
            return 0;
        if (fits(search, LINES_CANCELLED, line))
            before = index;
        else if (was_ended_by_slurm && is_near && fits(search, LINES_SIGNALLED, line))
            before = index;
    }
    return before;
}

static bool has_later_run(const struct search *search, size_t signal_line)
{
    int output = 0;

    for (size_t index = signal_line;
         index < search->lines->count && output <= DYING_WORDS && has_time(search); index++) {
        const struct log_line *line = &search->lines->items[index];
        const struct signature *match;

        if (line->fate == FATE_ENDED_PROGRAM && output > 0)
            return true;
        output += classify(search, line, &match) && !match;
    }
    return output > DYING_WORDS;
}

/* The number of lines to search. If Slurm ended the job, only a fatal error can be its cause. */
static size_t leave_out_dying_words(struct search *search)
{
    size_t before = lines_before_signal(search);
    bool is_signalled = before < search->lines->count;

    if (search->strictness != FATAL_ERROR_BEFORE_SIGNAL &&
        (!is_signalled || has_later_run(search, before)))
        return search->lines->count;
    search->strictness = FATAL_ERROR_AT_END;
    return before;
}

/* Slurm's own notices are not the job's dying words, though they stand among those. */
static void consider_late_notices(struct search *search, size_t signal_line)
{
    for (size_t index = search->lines->count; index-- > signal_line && has_time(search);)
        if (fits(search, LINES_LATE_NOTICE, &search->lines->items[index]))
            consider(search, index);
}

/* The nearest line in that direction that says something; or else `from`. */
static size_t neighbour(const struct search *search, size_t from, int direction)
{
    size_t index = from;

    for (int steps = 0; steps < REACH_OF_SHOWN; steps++) {
        index += (size_t)direction;
        if (index >= search->lines->count)
            break;

        const struct log_line *line = &search->lines->items[index];

        if (!log_line_says_something(search->signatures, line))
            continue;
        if (direction < 0 && fits(search, LINES_PROGRESS, line))
            break;
        return index;
    }
    return from;
}

/* With no error anywhere, a failed job's last line may still read as a complaint. */
static void guess_from_last_line(struct search *search)
{
    const struct signatures *all = search->signatures;
    size_t last = neighbour(search, search->lines->count, -1);

    if (last == search->lines->count || last < search->lines->first_judged)
        return;

    const struct log_line *line = &search->lines->items[last];

    for (const struct signature *guess = all->items; guess < all->items + all->count; guess++) {
        if (guess->kind == SIGNATURE_GUESS &&
            (is_match(guess, line) || (last == 0 && patterns_fit(&guess->only_line, line->text)))) {
            search->best = guess;
            search->best_line = last;
            return;
        }
    }
}

/* Many healthy jobs leave nothing but warnings, and reading all of those would be costly. */
static bool may_be_further_up(const struct search *search)
{
    const struct log_lines *lines = search->lines;

    if (!is_in_reach(search) || (search->best && is_fatal(search->best)))
        return false;
    if (search->best || search->strictness != FATAL_ERROR_AT_END)
        return true;
    for (size_t i = lines->first_judged; i < MIN(lines->count, lines->first_judged + TRACE_SAMPLE);
         i++)
        if (fits(search, LINES_TRACE, &lines->items[i]))
            return true;
    return false;
}

struct choice choose_error(const struct signatures *signatures, const struct log_lines *lines,
                           enum strictness strictness, int64_t deadline_ms)
{
    struct search search = {signatures, lines, deadline_ms, .strictness = strictness};

    if (strictness == FATAL_ERROR_BEFORE_REQUEUE) {
        search.strictness = FATAL_ERROR_BEFORE_SIGNAL;
        search.script_lines = SCRIPT_LINES;
    }

    size_t index = leave_out_dying_words(&search);
    struct choice choice = {0};

    if (strictness != FATAL_ERROR_AT_END)
        consider_late_notices(&search, index);
    while (index > lines->first_judged && is_in_reach(&search))
        consider(&search, --index);
    choice.may_be_further_up = may_be_further_up(&search);
    if (search.best && search.best->after_setup)
        prefer_setup_error(&search);
    if (!search.best && search.strictness != FATAL_ERROR_AT_END)
        guess_from_last_line(&search);
    choice.is_unexplained_failure = !search.best && search.strictness != FATAL_ERROR_AT_END;
    choice.signature = search.best;
    choice.matched = choice.shown = search.best_line;
    if (search.best && search.best->shown != 0)
        choice.shown = neighbour(&search, search.best_line, search.best->shown);
    return choice;
}
