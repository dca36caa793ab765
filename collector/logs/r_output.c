#include "collector/logs/r_output.h"

#include <dirent.h>
#include <fnmatch.h>

#include "collector/logs/log_file.h"
#include "common/base/clock.h"

enum {
    MAX_FOLDER_ENTRIES = 5000,
    MAX_R_OUTPUTS = 8,
    R_OUTPUT_AGE_SECONDS = 300, /* at the job's end */
};

static bool was_written_at_end(const struct log_request *request, const struct log_file *file)
{
    /* An end that was noted while the job ran is only its time limit. */
    int64_t ended_at = clock_wall_ms() / SECOND_MS;

    if (request->ended_at != UNKNOWN)
        ended_at = MIN(ended_at, request->ended_at);

    int64_t earliest = MAX(request->started_at, ended_at - R_OUTPUT_AGE_SECONDS);

    return file->modified >= earliest - LOG_CLOCK_SLACK_SECONDS &&
           file->modified <= ended_at + LOG_CLOCK_SLACK_SECONDS;
}

/* The paths of the .Rout files that were written as the job ended. */
static struct strings find_r_outputs(const struct log_request *request)
{
    DIR *folder = request->work_dir ? opendir(request->work_dir) : NULL;
    struct strings paths = {0};
    const struct dirent *entry;

    if (!folder)
        return paths;
    for (int seen = 0; seen < MAX_FOLDER_ENTRIES && (entry = readdir(folder)); seen++) {
        if (fnmatch("*.Rout", entry->d_name, 0) != 0)
            continue;

        char *path = xasprintf("%s/%s", request->work_dir, entry->d_name);
        struct log_file file;

        if (log_file_stat(&file, path) && was_written_at_end(request, &file))
            strings_add(&paths, path);
        free(path);
    }
    closedir(folder);
    return paths;
}

static struct diagnosis diagnose_r_output(const struct signatures *signatures, const char *path)
{
    static char room[LOG_TAIL_BYTES];
    struct log_file file;
    struct diagnosis found = {0};

    if (!log_file_open(&file, path))
        return found;

    struct span tail = log_file_read(&file, MAX(file.size - LOG_TAIL_BYTES, 0), file.size, room);

    found = diagnose(signatures, (struct run_log){.tail = tail}, FATAL_ERROR_AT_END);
    log_file_close(&file);
    if (found.signature && !found.facts.values[FACT_CODE_FILE][0] &&
        facts_set(&found.facts, FACT_CODE_FILE, span_of(path)))
        found.fact_advice = "R wrote the error to {code_file}, and not to the job's log.";
    return found;
}

void r_output_prefer(const struct signatures *signatures, const struct log_request *request,
                     struct diagnosis *best)
{
    struct strings paths = find_r_outputs(request);
    struct diagnosis last = {0};
    int errors = 0;

    for (size_t i = 0; i < paths.count && paths.count <= MAX_R_OUTPUTS; i++) {
        struct diagnosis found = diagnose_r_output(signatures, paths.items[i]);

        if (found.signature && found.signature->kind != SIGNATURE_DIVERGENCE) {
            last = found;
            errors++;
        }
    }
    if (errors == 1)
        *best = last;
    strings_free(&paths);
}
