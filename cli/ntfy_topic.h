/* ntfy_topic.h - a topic of the user's own, for `--ntfy` with only a server. Whoever knows a
 * topic's name can read it, so the name is random, and is kept in a private file for the next time.
 */
#pragma once

#include "cli/command.h"

/* Adds the user's topic to each `--ntfy` value that has none, and prints to `out` how to subscribe.
 */
int ntfy_topics_add(struct arguments *arguments, FILE *out, struct error *err);
