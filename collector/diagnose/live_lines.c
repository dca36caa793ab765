/* A false alarm costs more here than for a job that has ended, since a healthy program may log an
 * error and then be silent for hours. So an error counts only if it shows that a process died. */
#include "collector/diagnose/live_lines.h"

#include "collector/diagnose/line_numbers.h"
#include "collector/diagnose/word_search.h"
#include "common/base/clock.h"

enum {
    /* The other ranks go on until they need the dead one: this many steps, and lines for each. */
    LAST_STEPS = 2,
    FEWEST_RANKS = 8, /* one task may start several */
    MOST_RANKS = 1024,
    /* Signatures are slow. So many lines are tried against them, and so many of the last ones. */
    TRIED_LINES = 24,
    MOST_SEARCHES = 4,     /* for a better cause than the one in hand */
    REACH_OF_ENDING = 200, /* lines between an error and the word that its program has ended */
};

static struct word_search alarms = {
    .words = (const char *const[]){"error",     "erreur",       "exception",    "traceback",
                                   "fatal",     "fail",         "abort",        "kill",
                                   "signal",    "sigsegv",      "sigbus",       "sigill",
                                   "sigabrt",   "segmentation", "segfault",     "speicherzugriff",
                                   "core dump", "illegal",      "terminat",     "panic",
                                   "halted",    "severe",       "assert",       "corrupt",
                                   "smashing",  "double free",  "invalid",      "out of memory",
                                   "bad_alloc", "insufficient", "exceeded",     "no space",
                                   "too many",  "not found",    "no such",      "not enough",
                                   "cannot",    "could not",    "unable",       "denied",
                                   "undefined", "unrecognized", "refuse",       "stale file",
                                   "timeout",   "lost comm",    "not achieved", "exited",
                                   "srun:",     "cancelled",    "what():",      "node.js",
                                   NULL}};

struct follower {
    const struct signatures *signatures;
    const struct log_lines *lines;
    int64_t task_count;
    int64_t deadline_ms;
    struct live_state *state;
    struct live_news news;
    int tried_lines;
    int searches; /* since the last work */
};

/* `rest` follows an alarm word, as in "error = 0.003" or "continuity errors". */
static bool is_measure(struct span rest)
{
    if (span_starts(rest, "s ") || span_starts(rest, "s:"))
        return true;
    while (rest.start < rest.end && *rest.start && strchr(" :=-", *rest.start))
        rest.start++;
    return span_take_number(&rest) != UNKNOWN && span_take_byte(&rest, '.') &&
           span_take_number(&rest) != UNKNOWN;
}

const char *live_lines_find_alarm(struct span text)
{
    for (struct span word; (word = word_search_find(&alarms, text)).start; text.start = word.end)
        if (!is_measure((struct span){word.end, text.end}))
            return word.start;
    return NULL;
}

bool recent_lines_add(struct recent_lines *recent, uint32_t hash)
{
    size_t place = 0;

    while (place < RECENT_LINES - 1 && recent->hashes[place] != hash)
        place++;

    bool is_known = recent->hashes[place] == hash;

    memmove(recent->hashes + 1, recent->hashes, place * sizeof(hash));
    recent->hashes[0] = hash;
    return is_known;
}

static bool fits(const struct follower *follower, enum line_class class,
                 const struct log_line *line)
{
    return signatures_fit(follower->signatures, class, line->text);
}

static void note_work(struct follower *follower)
{
    follower->news = (struct live_news){.shows_work = true};
    follower->searches = 0;
    follower->state->has_error = false;
    follower->state->traceback = FATE_NONE;
    gone_ranks_note_work(&follower->state->gone);
}

/* Output that would be work, unless it is among the last of the ranks that outlived an error. */
static void note_late_output(struct follower *follower, uint32_t step)
{
    struct live_state *state = follower->state;
    int64_t ranks = MIN(MAX(follower->task_count, FEWEST_RANKS), MOST_RANKS);

    if (step != state->last_late_step)
        state->late_steps++;
    state->last_late_step = step;
    state->late_lines++;
    if (!state->has_error || state->late_steps > LAST_STEPS ||
        state->late_lines > LAST_STEPS * ranks)
        note_work(follower);
}

static bool knows_cause(const struct follower *follower)
{
    const struct signature *known = follower->news.error.signature;

    return known && known->kind >= SIGNATURE_CAUSE;
}

/* The error that ends with the block of line `index`, chosen as if the job had failed there. */
static struct choice error_ending_at(const struct follower *follower, size_t index)
{
    const struct log_lines *lines = follower->lines;
    struct log_lines above = {lines->items, index + 1, index - MIN(index, REACH_OF_ENDING)};

    while (above.count < lines->count && lines->items[above.count].role == ROLE_MESSAGE)
        above.count++;
    return choose_error(follower->signatures, &above, ERROR_NEAR_END, follower->deadline_ms);
}

/* What is said of a process that died without a word. */
static const struct signature *silent_death(const struct signatures *signatures)
{
    return signature_of_line(signatures, &(struct log_line){.text = (char[]){"ChildFailedError"}});
}

void live_state_start_error(struct live_state *state)
{
    state->has_error = true;
    state->late_steps = 0;
    state->last_late_step = state->late_lines = 0;
}

/* A process died at line `index`. The first cause is kept, since later ones follow from it. */
static void note_death(struct follower *follower, size_t index)
{
    struct choice *error = &follower->news.error;

    live_state_start_error(follower->state);
    if (knows_cause(follower) || follower->searches++ >= MOST_SEARCHES)
        return;

    struct choice found = error_ending_at(follower, index);

    if (!found.signature)
        found = (struct choice){
            .signature = silent_death(follower->signatures), .matched = index, .shown = index};
    if (!error->signature || (found.signature && found.signature->kind > error->signature->kind))
        *error = found;
}

static bool is_in_frames(const struct log_line *line)
{
    return line->role == ROLE_FRAME || line->role == ROLE_SOURCE;
}

/* It is noted at the first frame, because a look may end in a traceback that is longer than the
 * next look's context. Above that frame is the heading, and above that what a logger said. */
static enum exception_fate fate_at_first_frame(const struct follower *follower, size_t index)
{
    const struct log_line *frame = &follower->lines->items[index];

    for (size_t above = 1; above <= MIN(index, 2); above++)
        if ((frame - above)->role != ROLE_EXCEPTION &&
            fits(follower, LINES_ANNOUNCEMENT, frame - above))
            return FATE_CAUGHT;
    if (fits(follower, LINES_TOP_FRAME, frame))
        return FATE_ENDED_PROGRAM;
    return fits(follower, LINES_WORKER_FRAME, frame) ? FATE_ENDED_WORKER : FATE_CAUGHT;
}

/* A program outlives a library's worker, and mostly a thread. A process that ran the owner's code
 * may be a rank. */
static bool is_deadly_exception(const struct follower *follower, const struct log_line *line)
{
    if (follower->state->traceback != FATE_ENDED_WORKER)
        return follower->state->traceback == FATE_ENDED_PROGRAM;
    if (!line->has_own_frame)
        return false;

    const struct log_line *first = line;

    while (first > follower->lines->items && is_in_frames(first - 1))
        first--;
    if (!strstr(first->text, "threading.py"))
        return true;

    const struct signature *match = signature_of_line(follower->signatures, line);

    return match && match->kind == SIGNATURE_ROOT;
}

static bool is_deadly_text(struct follower *follower, const struct log_line *line)
{
    const struct log_line *end = follower->lines->items + follower->lines->count;

    if (follower->tried_lines++ >= TRIED_LINES && end - line > TRIED_LINES)
        return false;
    if (fits(follower, LINES_LOGGER, line) || fits(follower, LINES_OUTLIVED, line))
        return false;

    const struct signature *match = signature_of_line(follower->signatures, line);

    return match && !match->survivable &&
           (match->kind >= SIGNATURE_CAUSE || match->kind == SIGNATURE_CONSEQUENCE);
}

static bool is_sites_error(const struct signatures *signatures, const struct log_line *line)
{
    for (size_t i = 0; i < signatures->site_count; i++)
        if (signatures->items[i].kind >= SIGNATURE_CAUSE && !signatures->items[i].survivable &&
            patterns_fit(&signatures->items[i].match, line->text))
            return true;
    return false;
}

static bool is_ending(const struct follower *follower, const struct log_line *line)
{
    if (fits(follower, LINES_BELOW_STACK, line))
        return line > follower->lines->items && fits(follower, LINES_STACK, line - 1);
    return fits(follower, LINES_ENDING, line);
}

/* For a line with an alarm word. */
static bool shows_death(struct follower *follower, const struct log_line *line)
{
    struct live_state *state = follower->state;
    bool has_task_failed = gone_ranks_read(&state->gone, follower->signatures, line->text);

    if (fits(follower, LINES_WORKFLOW, line)) {
        state->is_workflow = true;
        if (state->has_error)
            note_work(follower);
    }
    if (state->is_workflow || line->role == ROLE_IGNORED)
        return false;
    if (has_task_failed && gone_ranks_leave_others(&state->gone, follower->task_count))
        return true;
    if (is_ending(follower, line))
        return true;
    return line->role == ROLE_TEXT && !(state->has_error && knows_cause(follower)) &&
           is_deadly_text(follower, line);
}

/* An error's message may be full of numbers. */
static bool is_progress(const struct follower *follower, const struct log_line *line,
                        bool has_alarm)
{
    return fits(follower, LINES_PROGRESS, line) ||
           (!has_alarm && fits(follower, LINES_ADVANCE, line));
}

/* A hash of how far a progress line says that the work has come, or 0. A bar's postfix and a
 * monitor's readings change while the count stands still. */
static uint32_t position_of(const struct signatures *signatures, const char *text)
{
    uint32_t step = line_step(span_of(text));

    if (step != 0 && signatures_fit(signatures, LINES_REDRAW, text))
        return step ^ line_shape((struct span){text, text + strcspn(text, "%[")});
    if (signatures_fit(signatures, LINES_HEARTBEAT, text))
        return step;
    return line_state(span_of(text));
}

static void follow_progress(struct follower *follower, const struct log_line *line)
{
    uint32_t step = line_step(span_of(line->text));
    uint32_t position = position_of(follower->signatures, line->text);

    if (position != 0 && !recent_lines_add(&follower->state->positions, position))
        note_late_output(follower, step ? step : position);
}

static void follow_output(struct follower *follower, const struct log_line *line, bool has_alarm)
{
    struct live_state *state = follower->state;
    uint32_t shape = line_shape(span_of(line->text));
    bool is_repeat = recent_lines_add(&state->shapes, shape);
    bool has_lost_rank = gone_ranks_leave_others(&state->gone, follower->task_count);

    if (state->has_error && state->late_lines == 0 && !has_lost_rank &&
        fits(follower, LINES_GOES_ON, line)) {
        note_work(follower);
    } else if (is_progress(follower, line, has_alarm)) {
        if (!fits(follower, LINES_WARNING, line))
            follow_progress(follower, line);
    } else if (is_repeat || has_alarm || (follower->news.shows_work && !state->has_error) ||
               fits(follower, LINES_HEARTBEAT, line) ||
               !log_line_says_something(follower->signatures, line)) {
        return;
    } else if (fits(follower, LINES_AFTERWORD, line)) {
        if (state->has_error)
            note_late_output(follower, state->last_late_step);
    } else if (has_lost_rank) {
        note_late_output(follower, shape);
    } else {
        note_work(follower);
    }
}

/* Another rank's line, or the box that rich draws, may part an exception from its frames. */
static bool ends_traceback(const struct follower *follower, const struct log_line *line,
                           bool has_alarm)
{
    if (line->role == ROLE_EXCEPTION)
        return true;
    return has_alarm && line->role == ROLE_TEXT &&
           follower->state->traceback == FATE_ENDED_PROGRAM &&
           fits(follower, LINES_EXCEPTION, line);
}

static bool is_first_frame(const struct log_lines *lines, size_t index)
{
    if (lines->items[index].role != ROLE_FRAME)
        return false;
    while (index-- > 0)
        if (!log_line_is_from_srun(&lines->items[index]))
            return strstr(lines->items[index].text, "Traceback") != NULL;
    return false;
}

static void follow_line(struct follower *follower, size_t index)
{
    const struct log_line *line = &follower->lines->items[index];
    struct live_state *state = follower->state;

    if (is_in_frames(line)) {
        if (is_first_frame(follower->lines, index))
            state->traceback = (uint8_t)fate_at_first_frame(follower, index);
        return;
    }
    if (patterns_fit(&follower->signatures->site_noise, line->text))
        return;

    bool has_alarm = live_lines_find_alarm(span_of(line->text)) != NULL;
    bool is_dead = has_alarm && shows_death(follower, line);

    if (ends_traceback(follower, line, has_alarm)) {
        is_dead = is_dead || (!state->is_workflow && is_deadly_exception(follower, line));
        state->traceback = FATE_NONE;
    }
    if (!is_dead && !state->is_workflow && line->role == ROLE_TEXT)
        is_dead = is_sites_error(follower->signatures, line);
    if (strncasecmp(line->text, "rank", strlen("rank")) == 0 && line_rank(span_of(line->text)) > 0)
        state->gone.has_ranks = true;
    if (is_dead)
        note_death(follower, index);
    else if (line->role == ROLE_TEXT && !line->after_frame)
        follow_output(follower, line, has_alarm);
}

void live_state_assume_death(struct live_state *state)
{
    live_state_start_error(state);
    state->gone.is_stopping = true;
    state->gone.has_stopped = false;
}

void live_lines_skip(const struct signatures *signatures, const struct log_lines *lines,
                     struct live_state *state)
{
    size_t end = lines->first_judged;

    state->traceback = FATE_NONE;
    for (size_t index = end - MIN(end, RECENT_LINES); index < end; index++) {
        const char *text = lines->items[index].text;

        recent_lines_add(&state->shapes, line_shape(span_of(text)));
        recent_lines_add(&state->positions, position_of(signatures, text));
    }
}

struct live_news live_lines_follow(const struct signatures *signatures,
                                   const struct log_lines *lines, int64_t task_count,
                                   int64_t deadline_ms, struct live_state *state)
{
    struct follower follower = {signatures, lines, task_count, deadline_ms, .state = state};

    for (size_t index = lines->first_judged; index < lines->count; index++) {
        if (clock_monotonic_ms() > deadline_ms)
            return (struct live_news){.shows_work = follower.news.shows_work};
        follow_line(&follower, index);
    }
    return follower.news;
}
