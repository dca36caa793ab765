/* example_report [DAYS [ACCOUNTS]] prints the page of `report --html` for a made-up cluster.
 * scripts/report-picture makes the manual's picture from it. */
#include <time.h>

#include "cli/report/forms.h"
#include "common/base/calendar.h"
#include "daemon/report/document.h"

static const char *const accounts[] = {"climate", "genomics", "physics", "language", "chemistry"};
static const char *const partitions[] = {"cpu", "gpu", "bigmem"};
static const char *const causes[] = {"time limit",        "out of memory", "Python error",
                                     "GPU out of memory", "node failure",  "disk quota exceeded"};

/* The same numbers on every machine. */
static size_t pick(size_t count)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % count;
}

static size_t pick_mostly_first(size_t count)
{
    return pick(pick(count) + 1);
}

static void add_job(struct report *report, int64_t at, size_t account_count, bool has_failed)
{
    size_t partition = pick_mostly_first(ARRAY_SIZE(partitions));
    size_t account = pick_mostly_first(account_count);
    struct label account_name = label_printf("project-%zu", account);
    struct label node = label_printf("node%02zu", has_failed && pick(9) == 0 ? 17 : pick(40));
    struct share share = {at, "example", account_name.text, partitions[partition],
                          .nodes = node.text};
    double seconds = (double)pick(8 * HOUR);
    bool is_held[HELD_COUNT] = {[HELD_USED] = true, [HELD_FAILED] = has_failed};

    is_held[HELD_IDLE] = pick(60) == 0;
    is_held[HELD_HUNG] = has_failed && pick(10) == 0;
    if (account < ARRAY_SIZE(accounts))
        share.account = accounts[account];
    if (has_failed) {
        share.outcome = OUTCOME_FAILED;
        share.cause = label_printf("%s", causes[pick_mostly_first(ARRAY_SIZE(causes))]);
    } else if (pick(20) == 0) {
        share.outcome = OUTCOME_CANCELLED;
    }
    share.sums.jobs[share.outcome] = 1;
    for (size_t i = 0; i < HELD_COUNT; i++) {
        share.sums.cpu_seconds[i] = is_held[i] * 16 * seconds;
        share.sums.gpu_seconds[i] = is_held[i] * (partition == 1) * 2 * seconds;
    }
    report_add_share(report, &share);
}

int main(int argc, char **argv)
{
    int64_t days = argc > 1 ? strtol(argv[1], NULL, 10) : 31;
    size_t account_count = argc > 2 ? strtoul(argv[2], NULL, 10) : ARRAY_SIZE(accounts);

    setenv("TZ", "UTC", 1);
    tzset();

    int64_t end = civil_from_date(2026, 4, 1);
    struct period period = period_between(end - days * DAY, end);
    struct stretch gap = {end - 22 * DAY, end - 20 * DAY};
    struct report *report = report_create(period, NULL);

    report_cover(report, "example", (struct stretch){period.previous.since, gap.since});
    report_cover(report, "example", (struct stretch){gap.before, end});
    for (int64_t day = period.previous.since; day < end; day += DAY) {
        size_t percent = (day < period.current.since ? 9 : 6) + pick(6);

        if (day == end - 9 * DAY)
            percent = 35;
        for (size_t jobs = 500 + pick(400); jobs > 0 && !stretch_holds(gap, day); jobs--)
            add_job(report, day + HOUR, MAX(account_count, 1), pick(100) < percent);
    }

    json_t *document = report_to_json(report);

    report_print_html(document);
    json_decref(document);
    report_destroy(report);
    return 0;
}
