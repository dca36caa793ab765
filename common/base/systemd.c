#include "common/base/systemd.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/span.h"

void systemd_notify(const char *format, ...)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char text[2048];

    if (!path || strlen(path) >= sizeof(address.sun_path))
        return;
    FORMAT_INTO(text, format);
    memcpy(address.sun_path, path, strlen(path));
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    sendto(fd, text, strlen(text), MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close_quietly(fd);
}

double systemd_ping_interval(void)
{
    const char *pid = getenv("WATCHDOG_PID");
    int64_t microseconds = span_number(span_of(getenv("WATCHDOG_USEC")));

    if (microseconds <= 0 || (pid && span_number(span_of(pid)) != getpid()))
        return 0;
    /* A third, not half: a slow cycle must not cost the deadline. */
    return (double)microseconds / 3e6;
}
