/* hostlist.h - Slurm's host lists, such as "gpu[01-04,07],cpu1". */
#pragma once

#include "common/base/base.h"

enum {
    HOSTLIST_MAX_HOSTS = 1 << 17
};

/* Return true to stop. `host` lives until the call returns. */
typedef bool host_f(void *context, const char *host);

/* Visits each host in order, up to HOSTLIST_MAX_HOSTS. Brackets that hold no numbers are kept as
 * text, so a glob passes through. Returns true if a visit stopped it. A NULL list is empty. */
bool hostlist_each(const char *list, host_f *visit, void *context);

/* Visits a few globs that together match just those hosts: "n[1-9]" and "n1[0-2]" for "n[1-12]". */
void hostlist_each_glob(const char *list, host_f *visit, void *context);

/* How many hosts one name of a list stands for, up to HOSTLIST_MAX_HOSTS. It expands nothing. */
int64_t hostlist_count(const char *name);
