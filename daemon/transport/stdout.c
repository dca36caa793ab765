/* Writes a request's body to stdout, and gives status 200 once all of it is written. Not through
 * stdio: a thread that is stuck with its lock would keep the program from ending. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "daemon/transport/transport.h"

static struct response print(const struct request *request,
                             const struct destination_settings *destination, atomic_bool *unwanted)
{
    (void)destination;
    for (const char *rest = request->body; *rest && !*unwanted;) {
        /* Whoever shares stdout may have made it non-blocking. */
        poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);

        ssize_t written = write(STDOUT_FILENO, rest, strlen(rest));
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return (struct response){.body = "", .failure = strerror(errno), .never_sent = true};
        rest += MAX(written, 0);
    }
    return (struct response){.status = 200, .body = ""};
}

const struct transport stdout_transport = {print, .prints = true};
