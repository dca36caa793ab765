/* inert.h - where a path or a command must be split, so that it holds no link or mention and can
 * still be pasted. Pure. */
#pragma once

#include "common/base/base.h"

/* An empty string to a shell, inside single quotes and outside them. */
#define PASTEABLE_SPLIT "''"

/* True if the byte at `at`, within the text from `start`, opens a URL's host, a Markdown link's
 * target or a mention. Any text is split after that byte. */
bool inert_opens_link(const char *start, const char *at);

/* The same for a command, in which a dot counts only in a "www." that starts a word. */
bool inert_splits_command(const char *start, const char *at);

/* The same for a path, which a job's owner chooses. A dot before a letter counts too where the
 * path reads as if it had ended: after a space, a quote or "//". */
bool inert_splits_path(const char *start, const char *at);

/* A copy with PASTEABLE_SPLIT at each such place. The caller frees it. */
char *inert_path(const char *path);
