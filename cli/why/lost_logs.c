#include "cli/why/lost_logs.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/calendar.h"
#include "common/base/text.h"

#define PLACES "{,*[Ll]og*/,*[Ss]lurm*/,[Oo]ut*/,[Ee]rr*/,[Jj]ob*/}*[0-9]*"
#define LOG_NAMES "*.@(out|err|log|txt|stdout|stderr|output|error|[oe]*([0-9_.]))"
#define ERROR_NAMES "@(*.@(err|stderr|error|e*([0-9_.]))|@(err|stderr)*)"

enum {
    CLOCK_SLACK_SECONDS = 2,
    EPILOG_SECONDS = 10 * MINUTE, /* in which a site's script may still add to a log */
};

/* The places in `files` of the names that hold a number, such as "4711" or "49_3". */
struct named_files {
    struct numbers places;
};

/* The 2 of "gpt2" or "2d" is part of a word, but "fit.o4711" holds an id. */
static bool stands_alone(const char *name, struct span digits)
{
    struct span before = {digits.start - MIN(digits.start - name, 2), digits.start};

    if (is_letter(*digits.end))
        return false;
    return digits.start == name || !is_letter(digits.start[-1]) || span_in_list(before, ".o,.e");
}

/* Two numbers in a row are an array and its task, and neither is then a job's id by itself. */
static void index_name(struct lost_logs *search, size_t place)
{
    const char *name = basename(search->files.gl_pathv[place]);

    if (fnmatch(LOG_NAMES, name, FNM_EXTMATCH) != 0)
        return;
    for (struct span rest = span_of(name); (rest.start = strpbrk(rest.start, "0123456789"));) {
        const char *start = rest.start;
        struct label key = label_printf("%" PRId64, span_take_number(&rest));

        if (!stands_alone(name, (struct span){start, rest.start}))
            continue;
        if (*rest.start && strchr("_-.", *rest.start) && is_digit(rest.start[1])) {
            rest.start++;
            key = label_printf("%s_%" PRId64, key.text, span_take_number(&rest));
        }

        struct named_files *named = map_get(&search->by_number, span_of(key.text), sizeof(*named));

        numbers_add(&named->places, (int64_t)place);
    }
}

static void list_directory(struct lost_logs *search, const char *directory)
{
    struct buffer pattern = {0};

    lost_logs_free(search);
    search->directory = xstrdup(directory);
    for (const char *at = directory; *at; at++)
        buffer_printf(&pattern, "%s%c", strchr("\\*?[]{},", *at) ? "\\" : "", *at);
    buffer_add(&pattern, "/" PLACES);
    glob(buffer_text(&pattern), GLOB_BRACE, NULL, &search->files);
    for (size_t place = 0; place < search->files.gl_pathc; place++)
        index_name(search, place);
    buffer_free(&pattern);
}

static bool was_written_by(const struct snapshot *job, const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           status.st_mtime >= civil_to_unix(job->start_time) - CLOCK_SLACK_SECONDS &&
           status.st_mtime <= civil_to_unix(job->end_time) + EPILOG_SECONDS;
}

static void take_files(const struct lost_logs *search, const char *number, struct found_job *job)
{
    const struct named_files *named = map_find(&search->by_number, span_of(number));

    for (size_t i = 0; named && i < named->places.count; i++) {
        const char *path = search->files.gl_pathv[named->places.items[i]];
        bool has_errors = fnmatch(ERROR_NAMES, basename(path), FNM_EXTMATCH) == 0;
        char **log = &job->lost_logs[has_errors ? 0 : 1];

        /* Slurm's default name outweighs any other. */
        if ((!*log || span_starts(span_of(basename(path)), "slurm-")) &&
            was_written_by(&job->seen.snapshot, path))
            text_replace(log, xstrdup(path));
    }
}

bool lost_logs_find(struct lost_logs *search, struct found_job *job)
{
    const struct snapshot *run = &job->seen.snapshot;

    if (!run->work_dir || run->start_time == UNKNOWN || run->end_time == UNKNOWN)
        return false;
    if (!text_equal(search->directory, run->work_dir))
        list_directory(search, run->work_dir);
    if (run->array_job_id)
        take_files(search, snapshot_label(run).text, job);
    if (!job->lost_logs[0] && !job->lost_logs[1])
        take_files(search, run->job_id, job);
    return job->lost_logs[0] || job->lost_logs[1];
}

void lost_logs_free(struct lost_logs *search)
{
    MAP_EACH (struct named_files, named, &search->by_number)
        free(named->places.items);
    map_free(&search->by_number);
    if (search->directory)
        globfree(&search->files);
    free(search->directory);
    *search = (struct lost_logs){0};
}
