#include "pause_meter.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "bench.h"

static int socket_fd;
static pthread_t thread;
static _Atomic double longest_seconds;

static void *thread_main(void *unused)
{
    char text[1024];
    double last = 0;

    for (ssize_t length; (length = recv(socket_fd, text, sizeof(text) - 1, 0)) > 0;) {
        double now = now_seconds();

        text[length] = '\0';
        if (strstr(text, "WATCHDOG=1") && last > 0 && now - last > longest_seconds)
            longest_seconds = now - last;
        if (strstr(text, "WATCHDOG=1") || strstr(text, "READY=1"))
            last = now;
    }
    return unused;
}

void pause_meter_start(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "notify"};
    char *here = getcwd(NULL, 0);
    char *path = xasprintf("%s/notify", here);

    socket_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    require(bind(socket_fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                pthread_create(&thread, NULL, thread_main, NULL) == 0,
            "cannot listen on %s", path);
    setenv("NOTIFY_SOCKET", path, 1);
    setenv("WATCHDOG_USEC", "10000", 1);
    free(path);
    free(here);
}

void pause_meter_stop(void)
{
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    shutdown(socket_fd, SHUT_RDWR);
    pthread_join(thread, NULL);
    close(socket_fd);
    unlink("notify");
}

double pause_meter_take(void)
{
    return atomic_exchange(&longest_seconds, 0) * 1000;
}
