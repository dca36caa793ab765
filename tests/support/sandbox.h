/* sandbox.h - a temporary folder for each test, and the owner of all that the test makes.
 *
 * The folder is the test's working directory, so tests use short relative paths. Strings,
 * processes and receivers from tests/support are released when the test ends. Any call that
 * cannot do its job fails the test. Only the test's own thread may call in.
 *
 * After a failure the ends of the test's logs are printed. Set KEEP_TEST_FILES to keep its folder.
 */
#pragma once

#include <check.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/fake_clock.h"

/* Adds a case to `suite`. Each of its tests gets a sandbox. */
TCase *sandbox_add_case(Suite *suite, const char *name);

/* Calls `cleanup(object)` when the test has passed, newest first. It may still fail the test. */
void sandbox_defer(void (*cleanup)(void *object), void *object);

/* Takes over memory from malloc, and returns it. */
void *sandbox_keep(void *memory);

const char *sandbox_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *sandbox_repeat(const char *text, size_t times);
const char *sandbox_absolute(const char *path);

/* These create missing folders. sandbox_write overwrites in place. */
void sandbox_mkdir(const char *path);
void sandbox_write(const char *path, const char *text);
void sandbox_write_bytes(const char *path, const void *bytes, size_t size);
void sandbox_append(const char *path, const char *text);
void sandbox_copy(const char *from, const char *to);

const char *sandbox_read(const char *path);

/* Whether the file exists and holds `text`. It may be binary. Keeps no memory. */
bool sandbox_file_has(const char *path, const char *text);

/* Makes the file look last modified `seconds` ago. */
void sandbox_age(const char *path, int seconds);

/* Removes a file, or a folder with all that is in it. */
void sandbox_remove(const char *path);

/* Ends the test as skipped, which is printed and counted. Fails it instead when CI is set. */
_Noreturn void sandbox_skip(const char *reason);

/* The monotonic clock, which is the fake one once that has started. Any thread may call this. */
int64_t sandbox_now_ms(void);

/* For main(), around all tests. The second returns the number of skipped tests. */
void sandbox_begin_run(void);
int sandbox_end_run(void);
