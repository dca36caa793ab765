/* How far a run that timed out had come, beside the counts that are of only a part of its work. */
#include "collector/diagnose/progress.h"

#include "support/sandbox.h"
#include "support/test_main.h"

#define BAR(name, count, times) "\r" name " 15%|##   | " count " [" times ", 1.5s/it]"
#define KERAS(count) "\033[1m" count "\033[0m ━━━━ 9s 2ms/step - loss: 0.5\n"
#define TIMED_OUT                                                                                  \
    "slurmstepd: error: *** JOB 1 ON n CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***\n"
#define NONE UNKNOWN, UNKNOWN

enum {
    RUN_SECONDS = 600
};

static const struct {
    const char *log;
    int64_t percent;
    int64_t seconds_left;
} cases[] = {
    {BAR("", "0/100", "00:00<?") BAR("", "1/100", "00:40<1:06:00") BAR("", "15/100", "10:00<30:00")
         TIMED_OUT,
     15, 3400},
    {BAR("", "15/100", "09:50<55:00"), 15, 3300},
    {BAR("", "15/100", "00:30<02:50"), NONE},
    {BAR("", "100/100", "09:50<00:00"), NONE},
    {BAR("", "0/100", "09:50<?"), NONE},
    {BAR("", "0/100", "00:00<?") BAR("", "51/100", "01:00<00:50") BAR("", "60/100", "10:00<09:00"),
     60, 2400},
    {BAR("Epoch 0:", "15/100", "09:50<55:00"), NONE},
    {BAR("Epoch 1/4:", "1/100", "00:10<15:00") BAR("Epoch 1/4:", "50/100", "09:50<09:50"), 12,
     4200},
    {BAR("", "0/10", "00:00<?") BAR("", "15/100", "09:50<55:00"), NONE},
    {BAR("", "2/10", "09:00<36:00") BAR("", "15/100", "00:40<04:00"), 20, 2160},
    {BAR("Validation:", "15/100", "09:50<55:00"), NONE},
    {"\rmodel.bin: 15%|#  | 1.5G/10G [09:50<55:00, 2.5MB/s]", NONE},
    {"\r 15%|#  | 1.5k/10k [09:50<55:00, 2.5it/s]", 15, 3300},
    {"Working ━━╺━━ 5%\nWorking ━━╺━━ 10%\nWorking ━━╺━━ 15%\n", 15, 3400},
    {"Epoch 1/10\n" KERAS("100/100") "Epoch 2/10\n" KERAS("10/100") KERAS("50/100"), 15, 3400},
    {"step 5 of 100\nstep 10 of 100\nstep 15 of 100\n" TIMED_OUT, 15, 3400},
    {"step 55 of 100\nstep 60 of 100\nstep 65 of 100\n", 65, 1400},
    {"step 1,000/8,000\nstep 2,000/8,000\neval step 3/9000\n", 25, 1800},
    {"step 50/100\nstep 100/100\nstep 5/100\nstep 15/100\n", NONE},
    {"step 50/100\nstep 100/100\n", NONE},
    {"step 0 of 100\n", NONE},
    {"Step 1/3: trim\nStep 2/3: align\n", NONE},
    {"epoch 1/100 loss 3\nepoch 2/100 loss 2\nepoch 3/100 loss 1\n", 3, 19400},
    {"Epoch 1/100\n", NONE},
    {"Epoch: [0/4][50/100]\nEpoch: [1/4][0/100]\nEpoch: [1/4][20/100]\n", 30, 1400},
    {"epoch 3 step 5/100\nepoch 3 step 15/100\n", NONE},
    {"epoch 1 step 100/1000\nepoch 2 step 200/1000\n", 20, 2400},
    {"fold 1/5\nepoch 1/10\nepoch 5/10\n", 10, 5400},
    {"file 1/20\nfile 2/20\nfile 3/20\n", 15, 3400},
    {"score 15/100\n", NONE},
    {"score 11/100\nscore 19/100\nscore 22/100\n", NONE},
    {"step 15 of 100\n", 15, 3400},
    {"Resuming\nstep 15 of 100\n", NONE},
    {"1/12/2026 a\n2/12/2026 b\n3/12/2026 c\n", NONE},
    {"rank 1/16 up\nrank 2/16 up\nrank 3/16 up\n", NONE},
    {"used 1/20GB\nused 2/20GB\nused 3/20GB\n", NONE},
    {"step 10/100\nslurmstepd: error: *** JOB 1 ON n CANCELLED AT 2026 DUE TO PREEMPTION ***\nstep "
     "55/100\nstep 60/100\n",
     60, 2400},
};

START_TEST(only_a_count_of_the_whole_work_gives_a_figure)
{
    struct error err;
    struct signatures *signatures = signatures_load(NULL, &err);

    ck_assert_msg(signatures, "%s", err.text);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct progress found = progress_at_end(
            signatures, (struct run_log){.tail = span_of(cases[i].log)}, RUN_SECONDS);

        ck_assert_msg(found.percent == cases[i].percent &&
                          found.seconds_left == cases[i].seconds_left,
                      "%lld%% and %llds in case %zu: %s", (long long)found.percent,
                      (long long)found.seconds_left, i, cases[i].log);
    }
    signatures_destroy(signatures);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("progress");
    TCase *tests = sandbox_add_case(suite, "progress");

    tcase_add_test(tests, only_a_count_of_the_whole_work_gives_a_figure);
    return suite;
}
