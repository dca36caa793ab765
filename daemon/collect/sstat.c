#include "collect/sstat.h"

#include <inttypes.h>
#include <unistd.h>

#include "collect/program.h"
#include "collect/stop_signal.h"
#include "common/clock.h"
#include "common/log.h"
#include "parse/values.h"

enum {
    BATCH_JOBS = 100,
    MAX_OUTPUT_BYTES = 16 * 1024 * 1024,
};

static bool may_ask(const struct usage *usage, const struct listed_job *job)
{
    struct sighting sighting;

    return roster_sighting(job, AFTER, &sighting) && sighting_class(&sighting) == STATE_RUNNING &&
           (!usage->own_jobs_only || sighting.uid == geteuid());
}

/* Each line is "ID.STEP|BYTES". One that was cut off has no newline. */
static void read_steps(struct roster *roster, struct span text)
{
    while (span_find_byte(text, '\n')) {
        struct span line = span_split(&text, '\n');
        struct span step = span_split(&line, '|');
        struct listed_job *job = roster_find(roster, span_number(span_split(&step, '.')));
        int64_t bytes = value_size(line, 1);

        if (job && bytes > job->used_memory)
            job->used_memory = bytes;
    }
}

/* sstat exits with 0 even then. */
static bool was_refused(const struct output *output)
{
    const char *complaints = buffer_text(&output->complaints);

    return strstr(complaints, "Invalid user id") || strcasestr(complaints, "permission denied");
}

static int ask(struct usage *usage, struct roster *roster, const char *ids, int64_t limit_ms,
               struct error *err)
{
    const char *argv[] = {"sstat",       "--allsteps",  "--noheader",
                          "--parsable2", "--noconvert", "--format=JobID,MaxRSS",
                          "--jobs",      ids,           NULL};
    struct output output = {0};
    int result = program_run(&(struct program){argv, limit_ms, MAX_OUTPUT_BYTES}, &output, err);

    read_steps(roster, output_span(&output));
    if (!usage->own_jobs_only && geteuid() != 0 && was_refused(&output)) {
        usage->own_jobs_only = true;
        log_warning("sstat may not read other users' jobs, so their alerts will have no memory "
                    "figures; only root and SlurmUser may");
    }
    output_free(&output);
    return result;
}

void usage_measure(struct usage *usage, struct roster *roster, int64_t limit_ms)
{
    int64_t deadline = clock_monotonic_ms() + limit_ms;
    struct buffer ids = {0};
    struct error err;
    int result = 0;

    for (size_t passed = 0; passed < roster->count && !stop_requested();) {
        int64_t left = deadline - clock_monotonic_ms();

        if (left <= 0) {
            result = error_set(&err, "sstat: not done with every job in time");
            break;
        }
        buffer_resize(&ids, 0);
        for (int count = 0; count < BATCH_JOBS && passed < roster->count; passed++) {
            usage->resume_at %= roster->count;

            const struct listed_job *job = &roster->jobs[usage->resume_at++];

            if (may_ask(usage, job))
                buffer_printf(&ids, "%s%" PRId64, count++ > 0 ? "," : "", job->id);
        }
        if (ids.length > 0 && ask(usage, roster, buffer_text(&ids), left, &err) < 0)
            result = -1;
    }
    if (result < 0 && !usage->failure_told && !stop_requested()) {
        usage->failure_told = true;
        log_warning("%s; alerts may have no memory figures", err.text);
    }
    buffer_free(&ids);
}
