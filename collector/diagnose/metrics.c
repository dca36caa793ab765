#include "collector/diagnose/metrics.h"

#include "collector/diagnose/word_search.h"
#include "common/base/hash.h"

enum {
    FEWEST_COLUMNS = 2,
    MOST_COLUMNS = 100,
    VALUE_REACH_BYTES = 16, /* enough for "infinity" and what follows it */
};

#define NAME_MARKS "_/-."
#define VALUE_MARKS " \t:='\"[("

/* From "energy" on they are energies, as LAMMPS, VASP, Gaussian, Amber and ASE name them. */
static struct word_search names = {
    .words =
        (const char *const[]){"loss", "logloss", "mlogloss", "resid", "energy", "epot", "toteng",
                              "poteng", "e_pair", "etot", "e0=", "e(r", "e(u", NULL}};
/* Such a number is a setting or a record, and no report of the present step. */
static struct word_search settings = {
    .words = (const char *const[]){"best", "min_", "max_", "lowest", "scale", "weight_", "prev",
                                   "last", "thresh", "tol", "cutoff", "lossless", "lossy", NULL}};
static struct word_search validations = {.words =
                                             (const char *const[]){"val", "eval", "test", NULL}};
static struct word_search non_numbers = {.words = (const char *const[]){"nan", "inf", NULL}};

static void skip_marks(struct span *rest, const char *marks)
{
    while (rest->start < rest->end && is_one_of(*rest->start, marks))
        rest->start++;
}

static struct span take_letters(struct span *rest)
{
    const char *start = rest->start;

    while (rest->start < rest->end && is_letter(*rest->start))
        rest->start++;
    return (struct span){start, rest->start};
}

static bool is_in_name(char byte)
{
    return is_alphanumeric(byte) || is_one_of(byte, NAME_MARKS);
}

/* The value that `text` starts with. */
static enum metric_value value_at(struct span text)
{
    if (!span_take_byte(&text, '-'))
        span_take_byte(&text, '+');
    span_take_byte(&text, '.');
    if (span_length(text) > 0 && is_digit(*text.start))
        return VALUE_NUMBER;

    struct span word = take_letters(&text);

    /* The word may start a file's name, as in loss=nan.ckpt. */
    if (span_length(text) > 0 && is_digit(text.start[0]))
        return VALUE_NONE;
    if (span_length(text) > 1 && is_in_name(text.start[0]) && is_alphanumeric(text.start[1]))
        return VALUE_NONE;
    if (span_in_list(word, "nan"))
        return VALUE_NAN;
    return span_in_list(word, "inf,infinity") ? VALUE_INFINITE : VALUE_NONE;
}

const char *metrics_find_name(struct span text)
{
    return word_search_find(&names, text).start;
}

const char *metrics_find_non_number(struct span text)
{
    for (struct span word; (word = word_search_find(&non_numbers, text)).start;
         text.start = word.end) {
        bool is_info = word.end < text.end && (*word.end | ' ') == 'o';
        struct span value = {word.start,
                             word.start + MIN(text.end - word.start, VALUE_REACH_BYTES)};

        if (!is_info && value_at(value) != VALUE_NONE)
            return word.start;
    }
    return NULL;
}

static enum quantity quantity_of(struct span keyword)
{
    if (span_in_list(keyword, "loss,logloss,mlogloss"))
        return QUANTITY_LOSS;
    return span_in_list(keyword, "resid") ? QUANTITY_RESIDUAL : QUANTITY_ENERGY;
}

static uint32_t hash_of(struct span name)
{
    return (uint32_t)hash_bytes(name.start, span_length(name)) | 1;
}

/* The whole name around `keyword`, with the word before it, as in "lm loss" or "train/loss_mse". */
static struct span name_around(struct span line, struct span keyword)
{
    struct span name = keyword;

    while (name.end < line.end && name.end[-1] != '=' && is_in_name(*name.end))
        name.end++;
    while (name.start > line.start && is_in_name(name.start[-1]))
        name.start--;
    if (name.start - line.start < 2 || name.start[-1] != ' ')
        return name;

    struct span before = {name.start - 1, name.start - 1};

    while (before.start > line.start && is_in_name(before.start[-1]))
        before.start--;
    if (span_length(before) > 0 && is_letter(*before.start) && value_at(before) == VALUE_NONE)
        name.start = before.start;
    return name;
}

/* Takes "(kJ/mol)", the rest of "E(RHF)", or "at step 12" off `rest`. */
static void skip_remark(struct span *rest)
{
    struct span after = *rest;

    skip_marks(&after, " ");
    if (after.start < after.end && is_one_of(*after.start, "()")) {
        const char *close = span_find_byte(after, ')');

        if (close)
            rest->start = close + 1;
    } else if (span_in_list(take_letters(&after), "at,after,for,in,on")) {
        skip_marks(&after, " ");
        take_letters(&after);
        skip_marks(&after, " 0123456789/");
        *rest = after;
    }
}

/* The value after `name`. One more word may come first, as in "Residual norm"; it joins the name.
 */
static enum metric_value value_after(struct span line, struct span *name)
{
    struct span rest = {name->end, line.end};

    skip_remark(&rest);
    skip_marks(&rest, VALUE_MARKS);
    if (value_at(rest) != VALUE_NONE)
        return value_at(rest);

    struct span word = take_letters(&rest);

    if (!span_in_list(word, "tensor,array,norm,value,is,toten,avg,mean"))
        return VALUE_NONE;
    name->end = word.end;
    skip_marks(&rest, VALUE_MARKS);
    return value_at(rest);
}

/* OpenFOAM gives each field's residuals the same name. */
static uint32_t hash_of_field(struct span line)
{
    struct span rest = {span_find(line, "Solving for "), line.end};

    return rest.start ? hash_of(span_split(&rest, ',')) << 1 : 0;
}

static size_t named_metrics(struct span line, struct metric *metrics)
{
    /* A bar repeats the last validation's result at each step of training. */
    bool is_bar = span_find(line, "%|") != NULL;
    struct span rest = line;
    size_t count = 0;

    for (struct span keyword;
         count < MAX_LINE_METRICS && (keyword = word_search_find(&names, rest)).start;) {
        struct span name = name_around(line, keyword);
        enum metric_value value = value_after(line, &name);

        rest.start = name.end;
        if (value == VALUE_NONE || word_search_find(&settings, name).start ||
            (is_bar && word_search_find(&validations, name).start))
            continue;
        /* Hugging Face's Trainer leaves NaN out of its mean, and so reports a loss of 0. */
        if (span_starts((struct span){keyword.start, line.end}, "loss': 0.0, 'grad_norm': nan"))
            value = VALUE_NAN;
        metrics[count++] =
            (struct metric){hash_of(name) ^ hash_of_field(line), quantity_of(keyword), value};
    }
    return count;
}

static struct span take_cell(struct span *rest)
{
    skip_marks(rest, " \t|,");

    const char *start = rest->start;

    while (rest->start < rest->end && !is_one_of(*rest->start, " \t|,"))
        rest->start++;
    return (struct span){start, rest->start};
}

/* A heading is all names, and the first of them names what is counted. */
static void read_heading(struct span line, struct metric_table *table)
{
    struct metric_table found = {0};

    skip_marks(&line, "# ");
    for (struct span cell; span_length(cell = take_cell(&line)) > 0; found.column_count++) {
        struct span keyword = word_search_find(&names, cell);

        if (value_at(cell) != VALUE_NONE || found.column_count == MOST_COLUMNS)
            return;
        if (found.column_count == 0 &&
            !span_in_list(cell, "step,iter,iteration,it,epoch,cycle,time"))
            return;
        if (!found.name && keyword.start && !word_search_find(&settings, cell).start) {
            found.name = hash_of(cell);
            found.quantity = (uint8_t)quantity_of(keyword);
            found.column = found.column_count;
        }
    }
    if (found.name && found.column_count >= FEWEST_COLUMNS)
        *table = found;
}

static enum metric_value value_in_row(struct span line, const struct metric_table *table)
{
    enum metric_value value = VALUE_NONE;
    size_t column = 0;

    for (struct span cell; span_length(cell = take_cell(&line)) > 0; column++) {
        if (value_at(cell) == VALUE_NONE)
            return VALUE_NONE;
        if (column == table->column)
            value = value_at(cell);
    }
    return column == table->column_count ? value : VALUE_NONE;
}

size_t metrics_of_line(struct span line, struct metric_table *table,
                       struct metric metrics[static MAX_LINE_METRICS])
{
    enum metric_value value = table->name ? value_in_row(line, table) : VALUE_NONE;

    if (value != VALUE_NONE) {
        metrics[0] = (struct metric){table->name, table->quantity % QUANTITY_COUNT, value};
        return 1;
    }

    size_t count = named_metrics(line, metrics);

    if (count == 0)
        read_heading(line, table);
    return count;
}
