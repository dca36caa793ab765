#include "common/model/launcher_advice.h"

#include <ctype.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/model/launcher.h"

/* A sentence that still holds one of these words when it has been reworded is left out. */
static const char *const sbatch_words[] = {
    "sbatch",      "#SBATCH",   "Submit",       "submit",        "--account",  "--array",
    "--begin",     "--chdir",   "--constraint", "--cpus-per",    "--deadline", "--dependency",
    "--error",     "--exclude", "--exclusive",  "--export",      "--gpus",     "--gres",
    "--licenses",  "--mem",     "--nodelist",   "--nodes",       "--ntasks",   "--output",
    "--partition", "--qos",     "--requeue",    "--reservation", "--signal",   "--time",
    "--tmp",
};

/* "--mem" is also found in "--mem-per-cpu", but not in "--memory". */
static const char *find_words(const char *text, const char *words)
{
    for (const char *at = text; (at = strstr(at, words)); at++)
        if ((at == text || at[-1] == ' ' || at[-1] == '(') && !is_letter(at[strlen(words)]))
            return at;
    return NULL;
}

static bool has_sbatch_word(const char *sentence)
{
    for (size_t i = 0; i < ARRAY_SIZE(sbatch_words); i++)
        if (find_words(sentence, sbatch_words[i]))
            return true;
    return false;
}

/* The launcher's own sentence for one that gives an option a new value, or NULL. */
static const char *sentence_in_place_of(const char *sentence, const struct launcher_advice *own)
{
    if (strstr(sentence, "--mem-per-cpu=") && own->more_memory_per_cpu)
        return own->more_memory_per_cpu;
    if (strstr(sentence, "--mem=") || strstr(sentence, "--mem-per-cpu=") ||
        strstr(sentence, "--mem-per-gpu="))
        return own->more_memory;
    if (strstr(sentence, "--time="))
        return own->more_time;
    if (strstr(sentence, "--gres=gpu"))
        return own->ask_for_gpu;
    return NULL;
}

static void replace_words(char **sentence, const char *words, const char *replacement)
{
    const char *at = find_words(*sentence, words);

    if (at && at[strlen(words)] != '-' && at[strlen(words)] != '=')
        text_replace(sentence, xasprintf("%.*s%s%s", (int)(at - *sentence), *sentence, replacement,
                                         at + strlen(words)));
}

static void add_reworded(struct buffer *out, struct span original,
                         const struct launcher_advice *own)
{
    /* Where an option only names a thing, the thing's plain name serves every launcher. */
    const char *const plain_words[][2] = {
        {"Submit it again", own->run_again},
        {"submit it again", own->run_again},
        {"with --exclude for this node", "on another node"},
        {"--account", "account"},
        {"--constraint", "constraint"},
        {"--deadline", "deadline"},
        {"--gres", "GPU request"},
        {"--mem", "host memory"},
        {"--nodes", "node count"},
        {"--partition", "partition"},
        {"--qos", "QOS"},
        {"--reservation", "reservation"},
        {"--time", "time limit"},
    };
    char *sentence = xstrndup(original.start, span_length(original));
    const char *replacement = sentence_in_place_of(sentence, own);

    for (size_t i = 0; i < ARRAY_SIZE(plain_words); i++)
        replace_words(&sentence, plain_words[i][0], plain_words[i][1]);
    if (isupper((unsigned char)*original.start))
        *sentence = (char)toupper((unsigned char)*sentence);
    if (replacement)
        buffer_add_item(out, " ", replacement);
    else if (!has_sbatch_word(sentence))
        buffer_add_item(out, " ", sentence);
    free(sentence);
}

void launcher_reword_advice(const struct snapshot *job, char *advice, size_t size)
{
    const struct launcher *launcher = launch_of(job).launcher;
    struct buffer text = {0};

    if (!launcher)
        return;
    for (struct span rest = span_of(advice); span_length(rest) > 0;) {
        const char *stop = span_find(rest, ". ");
        const char *end = stop ? stop + 1 : rest.end;

        add_reworded(&text, (struct span){rest.start, end}, &launcher->advice);
        rest = span_trim((struct span){end, rest.end});
    }
    snprintf(advice, size, "%.*s", (int)text_fit(buffer_text(&text), size - 1), buffer_text(&text));
    buffer_free(&text);
}
