#include "common/base/terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* While output is held: where it goes, and what stdout was before. */
static FILE *held;
static int real_stdout = STDOUT_FILENO;

static int real_fd(FILE *stream)
{
    return stream == stdout ? real_stdout : fileno(stream);
}

bool terminal_wants_colour(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *term = getenv("TERM");

    if ((no_colour && *no_colour) || (term && strcmp(term, "dumb") == 0))
        return false;
    return isatty(real_fd(stream));
}

size_t terminal_width(FILE *stream)
{
    const char *columns = getenv("COLUMNS");
    long wanted = columns ? strtol(columns, NULL, 10) : 0;
    struct winsize size;

    if (wanted > 0)
        return (size_t)wanted;
    return ioctl(real_fd(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static void mask_stop_signals(int how)
{
    sigset_t stops;

    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTOU);
    sigprocmask(how, &stops, NULL);
}

void terminal_hold_output(void)
{
    struct stat status;

    mask_stop_signals(SIG_BLOCK);
    if (fstat(STDOUT_FILENO, &status) < 0 || S_ISREG(status.st_mode) || !(held = tmpfile()))
        return;
    real_stdout = dup(STDOUT_FILENO);
    dup2(fileno(held), STDOUT_FILENO);
}

void terminal_release_output(void)
{
    char bytes[BUFSIZ];

    mask_stop_signals(SIG_UNBLOCK);
    if (!held)
        return;
    fflush(stdout);
    dup2(real_stdout, STDOUT_FILENO);
    close(real_stdout);
    real_stdout = STDOUT_FILENO;
    rewind(held);
    for (size_t length; (length = fread(bytes, 1, sizeof(bytes), held)) > 0;)
        fwrite(bytes, 1, length, stdout);
    fclose(held);
    held = NULL;
}
