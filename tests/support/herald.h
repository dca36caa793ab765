/* herald.h - jobherald as its users meet it. Integration tests need include only this.
 *
 * A sandbox is laid out as jobherald.ini, captures/ and state/. */
#pragma once

#include "support/fake_job.h"
#include "support/process.h"
#include "support/receiver.h"
#include "support/sandbox.h"
#include "support/test_main.h"
#include "support/tunnel.h"

#define SITE_DIR CAPTURES_DIR "/site"

/* The three jobs among the site's five that end badly. */
enum {
    SITE_FAILED = 242645,
    SITE_CANCELLED = 67830,
    SITE_FAILED_NAMELESS = 1331858,
};

struct command_result {
    int status;
    const char *out;
    const char *err;
};

/* Runs a command to its end: HERALD("replay", path). `options` may be NULL. */
#define HERALD(...) herald_command(NULL, ARGS(__VA_ARGS__))
struct command_result herald_command(const struct process_options *options,
                                     const char *const *args);

#define ASSERT_STATUS(result, wanted)                                                              \
    ck_assert_msg((result).status == (wanted), "exit status %d, not %d:\n%.3000s%.3000s",          \
                  (result).status, wanted, (result).out, (result).err)

/* Creates captures/ and writes jobherald.ini: state in state/, a [watch main] on captures/, and
 * then the pieces given. Keys before any new section therefore belong to that watch. The tests'
 * captures are of 2025, so each watch has `backfill = all` unless a piece has the word "backfill".
 */
#define HERALD_CONFIGURE(...) herald_configure(ARGS(__VA_ARGS__))
void herald_configure(const char *const *pieces);

/* Starts the daemon, by default on jobherald.ini, and waits for READY=1. */
struct process *herald_start(void);
struct process *herald_start_with(const struct process_options *options, const char *const *args);

/* Returns once the daemon has read what is in captures/ and `receiver` has been told of it, so
 * that a test can assert what did not arrive. It works by having two more jobs fail, one after
 * the other: when the second arrives, a whole scan lies behind. Their ids start at 900001; the
 * second's is returned. */
int herald_catch_up(struct receiver *receiver);

/* How many messages a chat receiver has accepted, without those about herald_catch_up's jobs. */
int herald_count_messages(struct receiver *chat);

/* Copies the site's five captures into a folder. */
void herald_copy_site(const char *folder);

/* Parses `--json` output into an array that the sandbox owns. */
const json_t *herald_parse_lines(const char *text);

/* "ID:EVENT" for each event, sorted and joined by spaces, without herald_catch_up's jobs. */
const char *herald_list_events(const json_t *events);

/* Catches up, and lists in that form all that a webhook has accepted. */
const char *herald_all_told(struct receiver *hook);

/* The first event of that job. Fails the test if there is none. */
const json_t *herald_find_event(const json_t *events, int job_id);

/* Asserts that `object` has every member of `wanted`, which is JSON with ' for ". */
void herald_assert_members(const json_t *object, const char *wanted);
