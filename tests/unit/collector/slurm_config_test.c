/* The lines are in the shape that `scontrol show config` has from Slurm 22.05 to 26.05. */
#include "collector/slurm_config.h"
#include "support/test_main.h"

#define CONFIG(age, private_data, parameters)                                                      \
    "Configuration data as of 2026-01-02T03:04:05\n"                                               \
    "MinJobAge               = " age " sec\n"                                                      \
    "PrivateData             = " private_data "\n"                                                 \
    "SlurmUser               = slurm(64030)\n"                                                     \
    "SlurmctldParameters     = " parameters "\n"                                                   \
    "SlurmdUser              = root(0)\n\nSlurmctld(primary) at head is UP\n"

static const struct {
    const char *text;
    struct slurm_config config;
} configs[] = {
    {CONFIG("300", "none", "(null)"), {.min_job_age_ms = 300000}},
    {CONFIG("0", "accounts,jobs", "rl_bucket_size=9"), {.has_private_jobs = true}},
    {CONFIG("10", "nodes,usage", "enable_configless,RL_enable"),
     {.min_job_age_ms = 10000, .has_private_nodes = true, .rate_limit = {30, 2, 1000}}},
    {CONFIG("0", "none", "rl_refill_period=5,rl_enable,rl_bucket_size=50,rl_refill_rate=7"),
     {.rate_limit = {50, 7, 5000}}},
};

START_TEST(the_settings_are_read_and_outlast_a_failure)
{
    const struct slurm_config *wanted = &configs[_i].config;
    struct slurm_config config = {0};

    ck_assert(slurm_config_parse(&config, span_of(configs[_i].text)));
    ck_assert(!slurm_config_parse(&config, span_of("Slurmctld(primary) at head is DOWN\n")));
    ck_assert_int_eq(config.min_job_age_ms, wanted->min_job_age_ms);
    ck_assert_int_eq(config.has_private_jobs, wanted->has_private_jobs);
    ck_assert_int_eq(config.has_private_nodes, wanted->has_private_nodes);
    ck_assert_mem_eq(&config.rate_limit, &wanted->rate_limit, sizeof(config.rate_limit));
    ck_assert(slurm_config_is_privileged(&config, 0));
    ck_assert(slurm_config_is_privileged(&config, 64030));
    ck_assert(!slurm_config_is_privileged(&config, 1001));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("slurm_config");
    TCase *tests = tcase_create("slurm_config");

    tcase_add_loop_test(tests, the_settings_are_read_and_outlast_a_failure, 0, ROWS(configs));
    suite_add_tcase(suite, tests);
    return suite;
}
