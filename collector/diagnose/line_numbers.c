#include "collector/diagnose/line_numbers.h"

enum {
    LABEL_REACH = 4, /* marks between a label and its number */
    THOUSANDS_BYTES = 4,
    MAX_COUNT = 2000000000,
};

#define HASH_START 2166136261U
#define RANK_LABELS "rank,proc,process,worker,task,gpu,pid"

static const char *const level_labels[] = {
    [COUNT_STEP] = "step,steps,timestep,iter,iters,iteration,it,batch,update,updates,cycle",
    [COUNT_EPOCH] = "epoch,ep,episode,generation,round",
    [COUNT_TRIAL] = "trial,fold,run,seed,stage,phase,repeat,replicate,experiment,config,model",
};

static uint32_t hash_byte(uint32_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * 16777619U;
}

static uint32_t hash_span(uint32_t hash, struct span text)
{
    for (size_t i = 0; i < span_length(text); i++)
        hash = hash_byte(hash, text.start[i]);
    return hash_byte(hash, ' ');
}

static bool starts_with_mark_and_digit(struct span text, const char *marks)
{
    return span_length(text) >= 2 && is_digit(text.start[1]) && is_one_of(text.start[0], marks);
}

/* The next digits, with what joins more digits to them: "1.5e-3", "12:30:01", "1,000". */
static struct span take_numeral(struct span *rest)
{
    while (rest->start < rest->end && !is_digit(*rest->start))
        rest->start++;

    const char *start = rest->start;

    while (rest->start < rest->end &&
           (is_digit(*rest->start) || starts_with_mark_and_digit(*rest, ".:-") ||
            (starts_with_mark_and_digit(*rest, ",") && span_length(*rest) >= THOUSANDS_BYTES &&
             is_digit(rest->start[2]) && is_digit(rest->start[3]))))
        rest->start++;
    return (struct span){start, rest->start};
}

/* What comes before a numeral's point; UNKNOWN for a time or a date. */
static int64_t whole_part(struct span numeral)
{
    int64_t number = 0;

    for (const char *at = numeral.start; at < numeral.end && *at != '.'; at++) {
        if (*at == ',')
            continue;
        if (!is_digit(*at) || number > MAX_COUNT)
            return UNKNOWN;
        number = number * 10 + (*at - '0');
    }
    return number;
}

static struct span label_before(struct span line, const char *at)
{
    for (int marks = 0; marks < LABEL_REACH && at > line.start && is_one_of(at[-1], " :=[(#'\"");
         marks++)
        at--;
    /* A label may be padded to a column. */
    while (at > line.start && at[-1] == ' ')
        at--;

    struct span label = {at, at};

    while (label.start > line.start && is_letter(label.start[-1]))
        label.start--;
    return label;
}

static enum count_level level_of(struct span label)
{
    for (enum count_level level = COUNT_STEP; level <= COUNT_TRIAL && span_length(label); level++)
        if (span_in_list(label, level_labels[level]))
            return level;
    return COUNT_UNNAMED;
}

static bool take_text(struct span *rest, const char *text)
{
    if (!span_starts(*rest, text))
        return false;
    rest->start += strlen(text);
    return true;
}

static void skip_spaces(struct span *rest)
{
    while (span_take_byte(rest, ' ')) {
    }
}

/* Takes "/100" or " of 100" off `rest`; or else nothing, and returns UNKNOWN. */
static int64_t take_total(struct span *rest)
{
    struct span after = *rest;

    skip_spaces(&after);
    if (!take_text(&after, "/") && !take_text(&after, "of ") && !take_text(&after, "out of "))
        return UNKNOWN;
    skip_spaces(&after);
    if (span_length(after) == 0 || !is_digit(*after.start))
        return UNKNOWN;

    struct span numeral = take_numeral(&after);

    if (span_find_byte(numeral, '.') ||
        (span_length(after) > 0 && (is_letter(*after.start) || *after.start == '/')))
        return UNKNOWN;
    *rest = after;
    return whole_part(numeral);
}

static bool is_part_of_name(struct span line, struct span numeral)
{
    return numeral.start > line.start &&
           (is_letter(numeral.start[-1]) || is_one_of(numeral.start[-1], "/_-"));
}

bool line_take_count(struct span line, struct span *rest, struct count *count)
{
    for (struct span numeral; span_length(numeral = take_numeral(rest)) > 0;) {
        struct span label = label_before(line, numeral.start);

        *count = (struct count){.level = level_of(label),
                                .done = whole_part(numeral),
                                .total = take_total(rest),
                                .is_fraction = span_find_byte(numeral, '.') != NULL};
        count->text = (struct span){numeral.start, rest->start};
        if (count->done == UNKNOWN ||
            (count->level == COUNT_UNNAMED && is_part_of_name(line, numeral)))
            continue;
        if (count->total != UNKNOWN && !span_in_list(label, RANK_LABELS))
            return true;
        /* "seed 42" is a setting. "15it [" is tqdm's bar without a total. */
        if (count->level == COUNT_STEP || count->level == COUNT_EPOCH || span_starts(*rest, "it ["))
            return true;
    }
    return false;
}

static bool is_rank(struct span line, struct span numeral)
{
    struct span before = span_trim((struct span){line.start, numeral.start});

    if (span_length(before) == 0)
        return span_starts((struct span){numeral.end, line.end}, ": ");
    return span_in_list(label_before(line, numeral.start), RANK_LABELS);
}

int64_t line_rank(struct span line)
{
    for (struct span rest = line, numeral; span_length(numeral = take_numeral(&rest)) > 0;)
        if (is_rank(line, numeral))
            return whole_part(numeral);
    return UNKNOWN;
}

uint32_t line_step(struct span line)
{
    uint32_t hash = 0;
    struct count count;

    for (struct span rest = line; line_take_count(line, &rest, &count);)
        hash = hash_span(hash ^ HASH_START, count.text);
    return hash;
}

uint32_t line_shape(struct span line)
{
    uint32_t hash = HASH_START;

    for (const char *at = line.start; at < line.end; at++)
        if (!is_digit(*at) && *at != ' ')
            hash = hash_byte(hash, *at);
    return hash | 1;
}

static bool is_time_or_rate(struct span line, struct span numeral)
{
    struct span unit = {numeral.end, line.end};

    skip_spaces(&unit);

    struct span word = {unit.start, unit.start};

    while (word.end < unit.end && is_letter(*word.end))
        word.end++;
    return span_find_byte(numeral, ':') || span_starts((struct span){word.end, unit.end}, "/s") ||
           span_in_list(word, "s,ms,sec,secs,seconds,min,minutes") ||
           span_in_list(label_before(line, numeral.start), "elapsed,uptime,eta");
}

uint32_t line_state(struct span line)
{
    uint32_t hash = line_shape(line);

    for (struct span rest = line, numeral; span_length(numeral = take_numeral(&rest)) > 0;)
        if (!is_rank(line, numeral) && !is_time_or_rate(line, numeral))
            hash = hash_span(hash, numeral);
    return hash | 1;
}
