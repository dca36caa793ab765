#include "collector/slurm_config.h"

#include "collector/program.h"
#include "common/base/clock.h"
#include "common/base/units.h"

#define LIMIT_MS (4 * SECOND_MS)
#define REFRESH_MS (10 * MINUTE_MS)
#define RETRY_MS MINUTE_MS

enum {
    MAX_OUTPUT_BYTES = 1024 * 1024,
    /* Slurm's defaults. */
    BUCKET_SIZE = 30,
    REFILL_RATE = 2,
    REFILL_SECONDS = 1,
};

/* The value in the first line "KEY   = VALUE"; empty if there is none. */
static struct span value_of(struct span text, const char *key)
{
    while (text.start) {
        struct span line = span_split(&text, '\n');

        if (span_is(span_trim(span_split(&line, '=')), key) && line.start)
            return span_trim(line);
    }
    return span_of("");
}

static bool has_item(struct span list, const char *name)
{
    while (list.start)
        if (span_in_list(span_trim(span_split(&list, ',')), name))
            return true;
    return false;
}

/* The number in the list's item "NAME=NUMBER", if that is above 0. */
static int64_t number_in(struct span list, const char *name, int64_t fallback)
{
    while (list.start) {
        struct span item = span_trim(span_split(&list, ','));
        struct span key = span_split(&item, '=');

        if (key.start && span_in_list(key, name) && span_number(item) > 0)
            return MIN(span_number(item), INT32_MAX);
    }
    return fallback;
}

static struct rate_limit read_rate_limit(struct span parameters)
{
    if (!has_item(parameters, "rl_enable"))
        return (struct rate_limit){0};
    return (struct rate_limit){
        .bucket = number_in(parameters, "rl_bucket_size", BUCKET_SIZE),
        .refill = number_in(parameters, "rl_refill_rate", REFILL_RATE),
        .period_ms = number_in(parameters, "rl_refill_period", REFILL_SECONDS) * SECOND_MS,
    };
}

bool slurm_config_parse(struct slurm_config *config, struct span text)
{
    struct span age = value_of(text, "MinJobAge");  /* "300 sec" */
    struct span user = value_of(text, "SlurmUser"); /* "slurm(64030)" */
    struct span private_data = value_of(text, "PrivateData");
    int64_t age_seconds = span_take_number(&age);

    if (age_seconds == UNKNOWN)
        return false;
    span_split(&user, '(');
    config->slurm_uid = span_take_number(&user);
    config->min_job_age_ms = MIN(age_seconds, INT32_MAX) * SECOND_MS;
    config->rate_limit = read_rate_limit(value_of(text, "SlurmctldParameters"));
    config->has_private_jobs = has_item(private_data, "jobs");
    config->has_private_nodes = has_item(private_data, "nodes");
    return true;
}

/* sacctmgr shows this host's settings first, and then those of slurmdbd. */
bool slurm_config_ask_accounting(struct slurm_config *config)
{
    const char *argv[] = {"sacctmgr", "show", "config", NULL};
    struct output output = {0};
    struct error err;

    program_run(&(struct program){argv, LIMIT_MS, .limit_bytes = MAX_OUTPUT_BYTES}, &output, &err);

    struct span text = span_of(buffer_text(&output.text));

    text.start = span_find(text, "SlurmDBD configuration");

    struct span private_data = value_of(text, "PrivateData");
    struct span user = value_of(text, "SlurmUser");
    bool is_known = span_length(private_data) > 0;

    span_split(&user, '(');
    *config = (struct slurm_config){.slurm_uid = user.start ? span_take_number(&user) : 0,
                                    .has_private_jobs = has_item(private_data, "jobs")};
    output_free(&output);
    return is_known;
}

/* scontrol goes on to ping each controller, so it can fail after it has printed the settings. */
static struct output ask(const char *cluster)
{
    struct cluster_option option = cluster_option(cluster);
    const char *argv[] = {"scontrol", option.text, "show", "config", NULL};
    struct output output = {0};
    struct error err;

    program_run(&(struct program){argv, LIMIT_MS, .limit_bytes = MAX_OUTPUT_BYTES}, &output, &err);
    return output;
}

static bool is_own_cluster(const char *cluster)
{
    struct output output = ask(NULL);
    bool is_own = span_in_list(value_of(buffer_span(&output.text), "ClusterName"), cluster);

    output_free(&output);
    return is_own;
}

void slurm_config_refresh(struct slurm_config *config, const char *cluster)
{
    if (clock_monotonic_ms() < config->due_ms)
        return;

    struct output output = ask(cluster);
    bool has_worked = slurm_config_parse(config, buffer_span(&output.text));

    config->is_remote = cluster && !(has_worked && is_own_cluster(cluster));
    config->due_ms = clock_monotonic_ms() + (has_worked ? REFRESH_MS : RETRY_MS);
    output_free(&output);
}

bool slurm_config_is_privileged(const struct slurm_config *config, int64_t uid)
{
    return uid == 0 || uid == config->slurm_uid;
}
