#include "cli/follow/runner.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/logins.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/store/lock.h"
#include "daemon/store/store.h"

#define STOP_LIMIT_MS (30 * SECOND_MS)

struct runner {
    struct label host;
    int64_t pid;
};

int runner_note(const char *folder, struct error *err)
{
    char *path = xasprintf("%s/" RUNNER_NAME, folder);
    struct label text = label_printf("%lld %.64s\n", (long long)getpid(), host_name().text);
    int result = files_replace(path, span_of(text.text), 0600) < 0
                     ? error_set(err, "%s: cannot write it: %s", path, strerror(errno))
                     : 0;

    free(path);
    return result;
}

bool runner_exists(const char *folder)
{
    return state_is_locked(folder) || host_claim_check(folder, &(struct error){""}) < 0;
}

static struct runner runner_of(const char *folder)
{
    char *path = xasprintf("%s/" RUNNER_NAME, folder);
    struct buffer text = {0};

    files_read(path, 0, sizeof(struct label), &text, &(struct stat){0});

    struct span rest = span_of(buffer_text(&text));
    struct runner runner = {.pid = span_number(span_split(&rest, ' '))};

    rest = span_trim(rest.start ? rest : span_of(""));
    runner.host = label_printf("%.*s", (int)span_length(rest), rest.start);
    buffer_free(&text);
    free(path);
    return runner;
}

int runner_report(const char *folder, struct error *err)
{
    struct runner runner = runner_of(folder);

    if (text_equal(runner.host.text, host_name().text))
        return error_set(err,
                         "follow already runs here on %s, as process %lld. To stop it, give the "
                         "same jobs and --stop",
                         runner.host.text, (long long)runner.pid);
    return error_set(err,
                     "follow runs on the host %s, as process %lld; see to it there. If that host "
                     "has crashed, remove %s/" HOST_NAME,
                     runner.host.text, (long long)runner.pid, folder);
}

int runner_stop(const char *folder, struct error *err)
{
    int64_t deadline_ms = clock_monotonic_ms() + STOP_LIMIT_MS;
    struct runner runner = runner_of(folder);
    bool is_here = text_equal(runner.host.text, host_name().text);

    if (!runner_exists(folder))
        return 0;
    if (!is_here)
        return runner_report(folder, err);
    if (runner.pid <= 1 || kill((pid_t)runner.pid, SIGTERM) < 0)
        return error_set(err, "cannot stop process %lld: %s", (long long)runner.pid,
                         strerror(errno));
    while (state_is_locked(folder) && clock_monotonic_ms() < deadline_ms)
        poll(NULL, 0, 20);
    return state_is_locked(folder)
               ? error_set(err, "process %lld has not stopped", (long long)runner.pid)
               : 1;
}
