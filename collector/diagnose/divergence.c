#include "collector/diagnose/divergence.h"

#include "collector/diagnose/excerpt.h"
#include "collector/diagnose/line_numbers.h"
#include "collector/diagnose/raw_lines.h"
#include "common/base/text.h"

enum {
    /* Other metrics' good lines show that a later stage is well. The first many put a divergence in
     * doubt, and the second many end it. */
    GOOD_LINES_TO_DOUBT = 3,
    GOOD_LINES_TO_FORGET = 10,
    /* While all is well, a sample of the lines shows which metrics are numbers. */
    LINES_BEFORE_SAMPLING = 24,
    SAMPLE_GAP_BYTES = 4096,
};

static struct followed_metric *find(struct divergence *divergence, uint32_t name)
{
    for (size_t i = 0; i < FOLLOWED_METRICS; i++)
        if (divergence->metrics[i].name == name)
            return &divergence->metrics[i];
    return NULL;
}

/* A free place; or else that of a name that was seen only once; or else NULL. */
static struct followed_metric *find_room(struct divergence *divergence, uint32_t name)
{
    struct followed_metric *room = find(divergence, 0);

    for (size_t i = 0; i < FOLLOWED_METRICS && !room; i++) {
        struct followed_metric *other = &divergence->metrics[(name / 2 + i) % FOLLOWED_METRICS];

        if (!other->is_repeated)
            room = other;
    }
    return room;
}

static void note_number(struct divergence *divergence, const struct metric *metric)
{
    struct followed_metric *known = find(divergence, metric->name);
    struct followed_metric *place = known ? known : find_room(divergence, metric->name);

    if (place)
        *place = (struct followed_metric){.name = metric->name,
                                          .quantity = (uint8_t)metric->quantity,
                                          .is_repeated = known != NULL};
}

/* Lines of one step are one report. Where no step is given, only one rank's lines are reports. */
static bool is_next_report(struct followed_metric *followed, struct span line, uint32_t epoch)
{
    uint32_t step = line_step(line);

    if (step == 0) {
        uint32_t rank = (uint32_t)line_rank(line);

        if (followed->bad_reports == 0)
            followed->steps[0] = rank;
        return followed->steps[0] == rank;
    }
    step ^= epoch;
    if (step == followed->steps[0] || step == followed->steps[1])
        return false;
    followed->steps[1] = followed->steps[0];
    followed->steps[0] = step;
    return true;
}

static void note_non_number(struct followed_metric *followed, const struct metric *metric,
                            struct span line, uint32_t epoch)
{
    if (is_next_report(followed, line, epoch) && followed->bad_reports < DIVERGED_REPORTS)
        followed->bad_reports++;
    followed->value = (uint8_t)metric->value;
    followed->good_lines = 0;
    followed->is_repeated = true;
}

static void note_good_line(struct divergence *divergence)
{
    for (size_t i = 0; i < FOLLOWED_METRICS; i++) {
        struct followed_metric *followed = &divergence->metrics[i];

        if (followed->bad_reports > 0 && ++followed->good_lines >= GOOD_LINES_TO_FORGET)
            followed->bad_reports = 0;
    }
}

/* True if the line reports a followed metric as no number. */
static bool read_line(struct divergence *divergence, struct span raw)
{
    char plain[PLAIN_LINE_BYTES + 1];
    struct span line = raw_line_plain(raw, plain);
    struct metric metrics[MAX_LINE_METRICS];
    size_t count = metrics_of_line(line, &divergence->table, metrics);
    bool is_bad = false;

    for (size_t i = 0; i < count; i++) {
        struct followed_metric *followed = find(divergence, metrics[i].name);

        if (metrics[i].value == VALUE_NUMBER) {
            note_number(divergence, &metrics[i]);
        } else if (followed) {
            note_non_number(followed, &metrics[i], line, divergence->epoch);
            is_bad = true;
        }
    }
    if (count > 0 && !is_bad)
        note_good_line(divergence);
    return is_bad;
}

static bool is_all_well(const struct divergence *divergence)
{
    for (size_t i = 0; i < FOLLOWED_METRICS; i++)
        if (divergence->metrics[i].bad_reports > 0)
            return false;
    return true;
}

/* Keras gives the epoch a line of its own, and then reports the same step in each epoch. */
static void note_epoch(struct divergence *divergence, struct span between_reports)
{
    const char *word = span_find_last(between_reports, "poch");

    if (!word)
        return;
    between_reports.start = raw_line_start(between_reports, word);
    divergence->epoch = line_step(raw_line_take(&between_reports));
}

/* Takes the next line that may report a metric off `rest`; absent after the last. */
static struct span take_report(struct divergence *divergence, struct span *rest)
{
    const char *name = divergence->table.name ? rest->start : metrics_find_name(*rest);
    const char *start = name ? raw_line_start(*rest, name) : rest->end;

    if (!is_all_well(divergence))
        note_epoch(divergence, (struct span){rest->start, start});
    if (start == rest->end)
        return (struct span){0};
    rest->start = start;
    return raw_line_take(rest);
}

struct span divergence_read(struct divergence *divergence, struct span lines)
{
    const char *trouble = metrics_find_non_number(lines);
    struct span last_bad = {0};
    struct span rest = lines;
    int count = 0;

    if (!trouble)
        trouble = lines.end;
    for (struct span line; (line = take_report(divergence, &rest)).start;) {
        if (read_line(divergence, line))
            last_bad = line;
        if (++count > LINES_BEFORE_SAMPLING &&
            trouble - rest.start > 2 * (ptrdiff_t)SAMPLE_GAP_BYTES && is_all_well(divergence))
            rest.start = raw_line_start(rest, rest.start + SAMPLE_GAP_BYTES);
    }
    return last_bad;
}

/* Such a signature's patterns are tried on words such as "loss nan". */
static const struct signature *signature_for(const struct signatures *signatures,
                                             const struct followed_metric *metric)
{
    static const char *const quantities[QUANTITY_COUNT] = {"loss", "energy", "residual"};
    char words[sizeof("residual nan")];

    snprintf(words, sizeof(words), "%s %s", quantities[metric->quantity % QUANTITY_COUNT],
             metric->value == VALUE_INFINITE ? "inf" : "nan");
    for (size_t i = 0; i < signatures->count; i++)
        if (signatures->items[i].kind == SIGNATURE_DIVERGENCE &&
            patterns_fit(&signatures->items[i].match, words))
            return &signatures->items[i];
    return NULL;
}

static void show_line(const struct signatures *signatures, struct span raw,
                      struct diagnosis *diagnosis)
{
    struct log_lines lines;

    log_lines_read(&lines, signatures, raw, span_length(raw), INT64_MAX);
    if (lines.count > 0) {
        const char *text = lines.items[0].text + strspn(lines.items[0].text, " \t");

        memcpy(diagnosis->line, text, text_fit(text, sizeof(diagnosis->line) - 1));
        excerpt_quote(signatures, text, diagnosis->excerpt.lines[0]);
        diagnosis->excerpt.count = diagnosis->excerpt.lines[0][0] != '\0';
    }
    log_lines_free(&lines);
}

struct diagnosis divergence_diagnose(const struct signatures *signatures,
                                     const struct divergence *divergence, struct span line)
{
    struct diagnosis diagnosis = {0};

    for (size_t i = 0; i < FOLLOWED_METRICS && !diagnosis.signature; i++) {
        const struct followed_metric *metric = &divergence->metrics[i];

        if (metric->bad_reports >= DIVERGED_REPORTS && metric->good_lines < GOOD_LINES_TO_DOUBT)
            diagnosis.signature = signature_for(signatures, metric);
    }
    if (diagnosis.signature)
        show_line(signatures, line, &diagnosis);
    return diagnosis;
}
