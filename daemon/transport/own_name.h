/* own_name.h - the name with which this host greets a mail server. */
#pragma once

/* This host's full name, or else the domain of the sender `from`: servers refuse a name with no
 * dot. The first call may wait for a name server. The caller frees the result. */
char *own_name_for_mail(const char *from);

/* The same for a host with that name. Pure. */
char *own_name_choose(const char *host, const char *from);
