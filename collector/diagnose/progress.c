/* Counts with the same level and total are one series. The figure comes from a series that has run
 * once, over the whole run. One that has started again, or that an outer count encloses, is a part.
 */
#include "collector/diagnose/progress.h"

#include "collector/diagnose/line_numbers.h"
#include "collector/diagnose/raw_lines.h"
#include "collector/diagnose/word_search.h"

enum {
    MAX_SERIES = 32,
    FEWEST_UNNAMED_VALUES = 3, /* fewer may be a date or a score */
    FEWEST_STEPS = 10,         /* fewer are a script's stages, which differ in length */
    SHARE_OF_RUN_PERCENT = 60, /* that a bar must have lasted */
    LONGEST_SECONDS = 5 * 365 * 24 * 3600,
};

struct sighting {
    int64_t done;
    int64_t line;
    int64_t elapsed; /* seconds by tqdm's own clock, or UNKNOWN */
};

struct series {
    enum count_level level;
    int64_t total; /* or UNKNOWN */
    struct sighting first;
    struct sighting second; /* the first with another count */
    struct sighting last;
    int64_t changed_line;   /* where it reached its last count */
    int64_t remaining;      /* seconds, as tqdm last gave them, or UNKNOWN */
    int64_t values;         /* how many counts it has shown */
    int64_t interval;       /* between its last two counts */
    int64_t even_intervals; /* how many were the same as the one before */
    bool has_restarted;
    struct span raw; /* its last line */
};

struct survey {
    const struct signatures *signatures;
    struct series series[MAX_SERIES];
    size_t count;
    int64_t line;
};

static const struct progress no_progress = {UNKNOWN, UNKNOWN};

/* Takes "MM:SS" or "H:MM:SS" off the front. */
static int64_t take_seconds(struct span *rest)
{
    int64_t seconds = 0;
    int parts = 0;

    do {
        int64_t part = span_take_number(rest);

        if (part == UNKNOWN || seconds > LONGEST_SECONDS)
            return UNKNOWN;
        seconds = seconds * 60 + part;
        parts++;
    } while (span_take_byte(rest, ':'));
    return parts > 1 && seconds <= LONGEST_SECONDS ? seconds : UNKNOWN;
}

/* If the table is full, the series that has shown least gives way. */
static struct series *series_of(struct survey *survey, const struct count *count)
{
    struct series *room = survey->series;

    for (struct series *series = room; series < survey->series + survey->count; series++) {
        if (series->level == count->level && series->total == count->total)
            return series;
        if (series->values < room->values)
            room = series;
    }
    if (survey->count < MAX_SERIES)
        room = &survey->series[survey->count++];
    *room = (struct series){.level = count->level, .total = count->total};
    return room;
}

/* tqdm's times are in `rest`, as " [01:02<03:04, ". */
static void note_count(struct survey *survey, const struct count *count, struct span rest,
                       struct span raw)
{
    struct series *series = series_of(survey, count);
    struct sighting seen = {count->done, survey->line, UNKNOWN};

    series->remaining = UNKNOWN;
    if (span_take_byte(&rest, ' ') && span_take_byte(&rest, '['))
        seen.elapsed = take_seconds(&rest);
    if (seen.elapsed != UNKNOWN && span_take_byte(&rest, '<'))
        series->remaining = take_seconds(&rest);
    if (series->values > 0 && seen.done < series->last.done) {
        /* One rank may print a step after another has printed the next. */
        if (seen.done > series->last.done / 2)
            return;
        series->has_restarted = true;
    }
    if (series->values == 0 || seen.done != series->last.done) {
        series->even_intervals +=
            series->values > 1 && seen.done - series->last.done == series->interval;
        series->interval = seen.done - series->last.done;
        series->changed_line = seen.line;
        series->values++;
        if (series->values == 1)
            series->first = seen;
        if (series->values <= 2)
            series->second = seen;
    }
    series->last = seen;
    series->raw = raw;
}

/* Of a bar that gives no count, or gives it in units such as "1.5k". */
static bool find_percent(struct span line, struct count *count, struct span *rest)
{
    const char *sign = span_find_byte(line, '%');
    struct span digits = {sign, sign};

    if (!sign || (!span_find(line, "%|") && !span_find(line, "━")))
        return false;
    while (digits.start > line.start && is_digit(digits.start[-1]))
        digits.start--;
    *count = (struct count){.done = span_number(digits), .total = 100};
    *rest = (struct span){span_find_last(line, " ["), line.end};
    return count->done != UNKNOWN && count->done <= count->total;
}

static void read_line(struct survey *survey, struct span raw)
{
    char plain[PLAIN_LINE_BYTES + 1];
    struct span line = raw_line_plain(raw, plain);
    struct span rest = line;
    struct count count;
    bool has_unnamed = false;

    survey->line++;
    /* In a file that is appended to, the lines above this are an earlier run's. */
    if (strstr(plain, "*** JOB ") && !strstr(plain, "TIME LIMIT"))
        survey->count = 0;
    while (line_take_count(line, &rest, &count)) {
        if (count.is_fraction || (count.total != UNKNOWN && count.done > count.total))
            continue;
        note_count(survey, &count, rest, raw);
        has_unnamed |= count.level == COUNT_UNNAMED;
    }
    if (!has_unnamed && find_percent(line, &count, &rest))
        note_count(survey, &count, rest, raw);
}

static void read_lines(struct survey *survey, struct span text)
{
    while (span_length(text) > 0)
        read_line(survey, raw_line_take(&text));
}

static bool is_bar(const struct series *series)
{
    return series->last.elapsed != UNKNOWN;
}

static bool is_side_task(const struct survey *survey, const struct series *series)
{
    char plain[PLAIN_LINE_BYTES + 1];

    raw_line_plain(series->raw, plain);
    return series->level < COUNT_EPOCH &&
           signatures_fit(survey->signatures, LINES_SIDE_TASK, plain);
}

/* True if `outer` counts a loop around `series`. A count that runs on while an epoch ends is no
 * part of that epoch. */
static bool encloses(const struct series *outer, const struct series *series)
{
    if (outer == series)
        return false;
    if (outer->level >= COUNT_EPOCH && outer->level > series->level)
        return series->has_restarted || outer->changed_line <= series->first.line ||
               outer->values == 1;
    /* The outer of two bars stands still while the inner one runs. */
    return is_bar(outer) && is_bar(series) && outer->last.done < outer->total &&
           !outer->has_restarted && outer->first.line < series->first.line &&
           outer->changed_line < series->first.line;
}

static bool may_be_whole(const struct survey *survey, const struct series *series,
                         int64_t run_seconds)
{
    if (series->total == UNKNOWN || series->has_restarted || is_side_task(survey, series))
        return false;
    for (size_t i = 0; i < survey->count; i++)
        if (encloses(&survey->series[i], series))
            return false;
    if (is_bar(series))
        return series->last.elapsed * 100 >= run_seconds * SHARE_OF_RUN_PERCENT;
    /* A score such as 9812/10000 rises too, but not evenly. */
    if (series->level == COUNT_UNNAMED && !span_find(series->raw, "━") &&
        series->even_intervals * 2 < series->values - 1)
        return false;
    if (series->level == COUNT_UNNAMED && series->values < FEWEST_UNNAMED_VALUES)
        return false;
    return series->level >= COUNT_EPOCH || series->total >= FEWEST_STEPS;
}

/* A bar has its own clock. Of the others, a named count is surer, and a longer one is finer. */
static bool is_better(const struct series *series, const struct series *other)
{
    if (is_bar(series) != is_bar(other))
        return is_bar(series);
    if ((series->level == COUNT_UNNAMED) != (other->level == COUNT_UNNAMED))
        return other->level == COUNT_UNNAMED;
    return series->total > other->total;
}

/* The outermost and then the longest of the counts inside `outer`, or NULL. */
static const struct series *inner_of(const struct survey *survey, const struct series *outer)
{
    const struct series *best = NULL;

    for (const struct series *series = survey->series; series < survey->series + survey->count;
         series++) {
        if (series->total <= 0 || series->last.line < outer->first.line ||
            (series->level == COUNT_UNNAMED && series->values == 1 && !is_bar(series) &&
             series->last.done != series->total) ||
            !encloses(outer, series) || is_side_task(survey, series))
            continue;
        if (!best || series->level > best->level ||
            (series->level == best->level && series->total > best->total))
            best = series;
    }
    return best;
}

/* `seconds` is how long it took to come from `start` to `done`. */
static struct progress at_pace(double start, double done, double total, double seconds)
{
    if (done <= start || done >= total || seconds <= 0)
        return no_progress;

    double left = (total - done) * seconds / (done - start);

    if (left > LONGEST_SECONDS)
        return no_progress;
    return (struct progress){(int64_t)(done * 100 / total), (int64_t)(left + 0.5)};
}

/* A bar that resumes may be drawn at 0 and then jump, so its pace is taken from its second count.
 */
static struct progress progress_of_bar(const struct series *bar)
{
    const struct sighting *last = &bar->last;

    if (bar->values > 2 && bar->second.elapsed != UNKNOWN)
        return at_pace((double)bar->second.done, (double)last->done, (double)bar->total,
                       (double)(last->elapsed - bar->second.elapsed));
    if (last->done == 0 || last->done == bar->total || bar->remaining == UNKNOWN)
        return no_progress;
    return (struct progress){last->done * 100 / bar->total, bar->remaining};
}

static struct progress progress_of_nest(const struct series *outer, const struct series *inner,
                                        int64_t run_seconds)
{
    /* An epoch's number is printed as it starts, or else as it ends. */
    bool is_printed_at_end = inner->first.line < outer->first.line;
    int64_t lowest = MIN(outer->first.done, 1);
    double done = (double)(outer->last.done - lowest + is_printed_at_end);

    if (inner->last.line >= outer->changed_line)
        done += (double)inner->last.done / (double)inner->total;
    return at_pace((double)(outer->first.done - lowest), done, (double)outer->total,
                   (double)run_seconds);
}

static bool tells_of_resuming(struct run_log log)
{
    static const char *const stems[] = {"resum", "restor", "restart", "checkpoint", NULL};
    struct word_search words = {.words = stems};

    return word_search_find(&words, log.head).start || word_search_find(&words, log.tail).start;
}

/* The run began one interval before its first count, which is not 0 if it resumed. */
static struct progress progress_of_lines(const struct series *series, struct run_log log,
                                         int64_t run_seconds)
{
    int64_t interval = series->second.done - series->first.done;

    /* One count alone shows no interval, and a first one may be printed as its step starts. */
    if (series->values == 1) {
        if (series->last.done == 1 || tells_of_resuming(log))
            return no_progress;
        interval = series->last.done;
    }
    return at_pace((double)MAX(series->first.done - interval, 0), (double)series->last.done,
                   (double)series->total, (double)run_seconds);
}

struct progress progress_at_end(const struct signatures *signatures, struct run_log log,
                                int64_t run_seconds)
{
    struct survey survey = {.signatures = signatures};
    const struct series *whole = NULL;

    if (run_seconds <= 0 || run_seconds > LONGEST_SECONDS)
        return no_progress;
    /* The head may end, and the tail may then start, inside a number. */
    if (span_length(log.head) > 0) {
        read_lines(&survey, (struct span){log.head.start, raw_line_start(log.head, log.head.end)});
        raw_line_take(&log.tail);
    }

    int64_t head_lines = survey.line;

    read_lines(&survey, log.tail);
    for (const struct series *series = survey.series; series < survey.series + survey.count;
         series++)
        if (series->last.line > head_lines && may_be_whole(&survey, series, run_seconds) &&
            (!whole || is_better(series, whole)))
            whole = series;
    if (!whole)
        return no_progress;
    if (is_bar(whole))
        return progress_of_bar(whole);

    const struct series *inner = inner_of(&survey, whole);

    if (inner)
        return progress_of_nest(whole, inner, run_seconds);
    return progress_of_lines(whole, log, run_seconds);
}
