/* loop.h - the event loop: timers and signals, turned into cycles of the engine. */
#pragma once

#include "daemon/settings/settings.h"

/* Gives fresh settings for SIGHUP, or NULL and the reasons. */
typedef struct settings *reload_f(void *context, struct settings_report *report);

/* Lets the loop start this program again after SIGBUS. Only for a program that is the daemon alone.
 * `command_line` is what follows the program's name, and must outlive the loop. */
void loop_remember_command(const struct strings *command_line);

/* Runs until SIGTERM or SIGINT, and takes over `settings`. Returns 0, or -1 once it has logged why
 * it cannot go on. */
int loop_run(struct settings *settings, reload_f *reload, void *context);
