#include "collector/visibility.h"

#include <unistd.h>

#include "collector/program.h"
#include "common/base/clock.h"
#include "common/base/logins.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define LIMIT_MS (2 * SECOND_MS)
#define REFRESH_MS (10 * MINUTE_MS)

enum {
    MAX_OUTPUT_BYTES = 64 * 1024
};

/* If accounting does not answer, its last answer stands. */
static void ask_admin_level(struct visibility *visibility, const char *login)
{
    const char *argv[] = {"sacctmgr", "-nP", "show", "user", login, "format=AdminLevel", NULL};
    struct output output = {0};
    struct error err;

    if (program_run(&(struct program){argv, LIMIT_MS, .limit_bytes = MAX_OUTPUT_BYTES}, &output,
                    &err) == 0)
        visibility->is_operator =
            span_in_list(span_trim(span_of(buffer_text(&output.text))), "Operator,Administrator");
    visibility->due_ms = clock_monotonic_ms() + REFRESH_MS;
    output_free(&output);
}

bool visibility_lacks_jobs(struct visibility *visibility, const struct slurm_config *config,
                           const char *user)
{
    uid_t uid = geteuid();

    if (!config->has_private_jobs || slurm_config_is_privileged(config, uid))
        return false;

    char *login = login_of_uid(uid);
    bool wants_own = user && (text_equal(user, login) || span_number(span_of(user)) == uid);

    if (login && !wants_own && clock_monotonic_ms() >= visibility->due_ms)
        ask_admin_level(visibility, login);
    free(login);
    return !wants_own && !visibility->is_operator;
}
