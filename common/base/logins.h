/* logins.h - users and groups from NSS. A look-up can block for as long as LDAP does. */
#pragma once

#include <sys/types.h>

#include "common/base/string_list.h"

/* NULL if there is none. The caller frees it. */
char *login_of_uid(uid_t uid);
char *group_of_gid(gid_t gid);
/* Adds the names of the login's groups; none if it is unknown. Returns -1 if NSS failed. */
int login_groups(const char *login, struct strings *groups);
