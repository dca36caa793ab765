#include "daemon/transport/own_name.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/base.h"
#include "daemon/settings/url.h"

static char host_name[NI_MAXHOST];

/* True if the name says which host this is, to a server anywhere. */
static bool is_full(const char *name)
{
    const char *last_dot = strrchr(name, '.');

    for (const char *at = name; *at; at++)
        if (!is_alphanumeric(*at) && *at != '.' && *at != '-')
            return false;
    return last_dot && is_letter(last_dot[1]) && !span_starts(span_of(name), "localhost") &&
           strcmp(last_dot, ".localdomain") != 0;
}

/* As `hostname --fqdn` does. */
static void find_host_name(void)
{
    struct addrinfo *found;

    if (gethostname(host_name, sizeof(host_name) - 1) < 0 || is_full(host_name) ||
        getaddrinfo(host_name, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) != 0)
        return;
    if (found->ai_canonname)
        snprintf(host_name, sizeof(host_name), "%s", found->ai_canonname);
    freeaddrinfo(found);
}

char *own_name_choose(const char *host, const char *from)
{
    struct span domain = sender_split(from).address;

    if (is_full(host))
        return xstrdup(host);
    span_split(&domain, '@');
    return xstrndup(domain.start, span_length(domain));
}

char *own_name_for_mail(const char *from)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, find_host_name);
    return own_name_choose(host_name, from);
}
