#include "collector/log_child.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/diagnose/diagnose.h"
#include "common/base/clock.h"
#include "common/base/hash.h"

enum {
    MARKED_BYTES = 256,
    CLOCK_SLACK_SECONDS = 2, /* between the controller and a file server */
    HIGHEST_DESCRIPTOR = 255,
    MAX_FOLDER_ENTRIES = 5000,
    MAX_R_OUTPUTS = 8,
    R_OUTPUT_AGE_SECONDS = 300, /* at the job's end */
};

static bool become(uid_t uid)
{
    if (uid == geteuid())
        return true;

    const struct passwd *user = getpwuid(uid);

    if (!user)
        _exit(EXIT_FAILURE);

    gid_t gid = user->pw_gid;

    return initgroups(user->pw_name, gid) == 0 && setresgid(gid, gid, gid) == 0 &&
           setresuid(uid, uid, uid) == 0;
}

static bool is_own_file(const struct statx *facts)
{
    return S_ISREG(facts->stx_mode) && facts->stx_uid == geteuid();
}

/* The path is looked at first, because merely opening a device or a pipe can do something. */
static int open_own_file(const char *path, struct statx *facts)
{
    if (!path || statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, facts) < 0 ||
        !is_own_file(facts))
        return -1;

    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, facts) < 0 ||
        !is_own_file(facts))
        return -1;
    return fd;
}

static int64_t hash_before(int fd, int64_t offset)
{
    char bytes[MARKED_BYTES];
    int64_t wanted = MIN(offset, MARKED_BYTES);

    if (pread(fd, bytes, (size_t)wanted, offset - wanted) != wanted)
        return UNKNOWN;
    return hash_bytes(bytes, (size_t)wanted);
}

/* Where this run's lines begin, or UNKNOWN. */
static int64_t start_of_run(const struct log_request *request, size_t file, int fd,
                            const struct statx *facts)
{
    const struct log_mark *mark = &request->marks[file];
    int64_t started_at = request->started_at;
    int64_t size = (int64_t)facts->stx_size;

    if (request->is_runs_own[file])
        return 0;
    if (started_at != UNKNOWN && facts->stx_mtime.tv_sec < started_at - CLOCK_SLACK_SECONDS)
        return size;
    if (mark->size > 0 && (started_at == UNKNOWN || mark->modified <= started_at)) {
        bool same_bytes = hash_before(fd, mark->size) == mark->tail_hash;
        /* A run that empties the file may write the very same again. */
        bool rewritten = size == mark->size && facts->stx_mtime.tv_sec > mark->modified;

        return same_bytes && !rewritten ? mark->size : 0;
    }
    if (started_at != UNKNOWN && (facts->stx_mask & STATX_BTIME) &&
        facts->stx_btime.tv_sec >= started_at)
        return 0;
    return UNKNOWN;
}

static struct span read_tail(int fd, int64_t start, const struct statx *facts)
{
    static char tail[LOG_TAIL_BYTES];
    ssize_t length =
        pread(fd, tail, sizeof(tail), MAX(start, (int64_t)facts->stx_size - LOG_TAIL_BYTES));

    return (struct span){tail, tail + MAX(length, 0)};
}

static struct diagnosis diagnose_file(const struct signatures *signatures,
                                      const struct log_request *request, size_t file, int fd,
                                      const struct statx *facts)
{
    int64_t start = start_of_run(request, file, fd, facts);
    enum strictness strictness = FATAL_ERROR_AT_END;

    if (request->failed)
        strictness = start == UNKNOWN ? ERROR_AT_END : ERROR_NEAR_END;
    else if (request->was_ended_by_slurm)
        strictness = FATAL_ERROR_BEFORE_SIGNAL;
    return diagnose(signatures, read_tail(fd, MAX(start, 0), facts), strictness);
}

static bool was_written_at_end(const struct log_request *request, const struct statx *facts)
{
    /* An end that was noted while the job ran is only its time limit. */
    int64_t ended_at = clock_wall_ms() / SECOND_MS;

    if (request->ended_at != UNKNOWN)
        ended_at = MIN(ended_at, request->ended_at);

    int64_t earliest = MAX(request->started_at, ended_at - R_OUTPUT_AGE_SECONDS);

    return facts->stx_mtime.tv_sec >= earliest - CLOCK_SLACK_SECONDS &&
           facts->stx_mtime.tv_sec <= ended_at + CLOCK_SLACK_SECONDS;
}

/* The paths of the .Rout files that were written as the job ended. */
static struct strings find_r_outputs(const struct log_request *request)
{
    DIR *folder = opendir(request->work_dir);
    struct strings paths = {0};
    const struct dirent *entry;

    if (!folder)
        return paths;
    for (int seen = 0; seen < MAX_FOLDER_ENTRIES && (entry = readdir(folder)); seen++) {
        struct statx facts;

        if (fnmatch("*.Rout", entry->d_name, 0) == 0 &&
            statx(dirfd(folder), entry->d_name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &facts) ==
                0 &&
            is_own_file(&facts) && was_written_at_end(request, &facts))
            strings_take(&paths, xasprintf("%s/%s", request->work_dir, entry->d_name));
    }
    closedir(folder);
    return paths;
}

static struct diagnosis diagnose_r_output(const struct signatures *signatures, const char *path)
{
    struct statx facts;
    int fd = open_own_file(path, &facts);
    struct diagnosis found = {0};

    if (fd < 0)
        return found;
    found = diagnose(signatures, read_tail(fd, 0, &facts), FATAL_ERROR_AT_END);
    close(fd);
    if (found.signature && !found.facts.values[FACT_CODE_FILE][0] &&
        facts_set(&found.facts, FACT_CODE_FILE, span_of(path)))
        found.fact_advice = "R wrote the error to {code_file}, and not to the job's log.";
    return found;
}

/* R CMD BATCH prints nothing, and leaves its error in SCRIPT.Rout. If several such files show an
 * error, any of them may be another job's. */
static void prefer_r_output(const struct signatures *signatures, const struct log_request *request,
                            struct diagnosis *best)
{
    struct strings paths = find_r_outputs(request);
    struct diagnosis last = {0};
    int errors = 0;

    for (size_t i = 0; i < paths.count && paths.count <= MAX_R_OUTPUTS; i++) {
        struct diagnosis found = diagnose_r_output(signatures, paths.items[i]);

        if (found.signature) {
            last = found;
            errors++;
        }
    }
    if (errors == 1)
        *best = last;
    strings_free(&paths);
}

/* Text that does not fit is left out, since a cut template or fact would mislead. */
static void keep_whole(char *kept, size_t size, const char *text)
{
    if (text && strlen(text) < size)
        memcpy(kept, text, strlen(text) + 1);
}

static void note_diagnosis(struct log_findings *findings, const struct signatures *signatures,
                           const struct diagnosis *diagnosis)
{
    struct buffer facts = {0};

    findings->excerpt = diagnosis->excerpt;
    if (!diagnosis->signature)
        return;
    findings->signature = diagnosis->signature - signatures->items;
    facts_write(&diagnosis->facts, &facts);
    keep_whole(findings->facts, sizeof(findings->facts), buffer_text(&facts));
    keep_whole(findings->fact_summary, sizeof(findings->fact_summary), diagnosis->fact_summary);
    keep_whole(findings->fact_advice, sizeof(findings->fact_advice), diagnosis->fact_advice);
    keep_whole(findings->quote, sizeof(findings->quote), diagnosis_quote(signatures, diagnosis));
    buffer_free(&facts);
}

/* The error file comes first, and wins unless the output file's cause is of a stronger kind. */
static bool is_better(const struct diagnosis *found, const struct diagnosis *best)
{
    if (best->signature)
        return found->signature && found->signature->kind > best->signature->kind;
    return found->signature || best->excerpt.count == 0;
}

static struct log_findings read_logs(const struct signatures *signatures,
                                     const struct log_request *request)
{
    struct log_findings findings = {.signature = UNKNOWN};
    struct diagnosis best = {0};

    for (size_t file = 0; file < LOG_FILES; file++) {
        struct statx facts;
        int fd = open_own_file(request->paths[file], &facts);

        if (fd < 0)
            continue;

        int64_t size = (int64_t)facts.stx_size;

        findings.marks[file] =
            (struct log_mark){size, facts.stx_mtime.tv_sec, hash_before(fd, size)};
        if (request->marks_only || request->is_anothers[file])
            continue;

        struct diagnosis found = diagnose_file(signatures, request, file, fd, &facts);

        if (is_better(&found, &best))
            best = found;
    }
    if (request->failed && (!best.signature || best.signature->kind == SIGNATURE_GUESS))
        prefer_r_output(signatures, request, &best);
    note_diagnosis(&findings, signatures, &best);
    return findings;
}

void log_child_main(const struct signatures *signatures, const struct log_request *request, int fd,
                    unsigned limit_seconds)
{
    /* A child that hangs must not keep the collector's lock. */
    dup2(fd, STDOUT_FILENO);
    for (int other = STDERR_FILENO + 1; other <= HIGHEST_DESCRIPTOR; other++)
        close(other);
    alarm(limit_seconds);
    if (!become((uid_t)request->uid))
        _exit(LOG_CHILD_NO_RIGHTS);
    /* The child's memory is a copy of the collector's, which the owner must not see. */
    prctl(PR_SET_DUMPABLE, 0);

    struct log_findings findings = read_logs(signatures, request);

    if (write(STDOUT_FILENO, &findings, sizeof(findings)) != sizeof(findings))
        _exit(EXIT_FAILURE);
    _exit(EXIT_SUCCESS);
}
