#include "common/base/log.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/base/terminal.h"
#include "common/base/text.h"

static enum {
    STYLE_COMMAND,
    STYLE_TIMED,
    STYLE_JOURNAL
} style;
static bool is_terse;

/* systemd names the stream that it connected; a child with redirected stderr inherits the name. */
static bool stderr_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char actual[64];

    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    snprintf(actual, sizeof(actual), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, actual) == 0;
}

void log_only_trouble(void)
{
    is_terse = true;
}

void log_as_daemon(void)
{
    style = stderr_is_journal() ? STYLE_JOURNAL : STYLE_TIMED;
}

static const char *label_of(int priority)
{
    if (priority == LOG_ERR)
        return "error: ";
    return priority == LOG_WARNING ? "warning: " : "";
}

void log_line(int priority, const char *format, ...)
{
    const char *label = label_of(priority);
    const char *colour = priority == LOG_ERR ? COLOUR_RED : COLOUR_YELLOW;
    bool coloured = *label && terminal_wants_colour(stderr);
    char raw[2048];
    char start[32] = "jobherald: ";

    if (is_terse && priority == LOG_INFO)
        return;
    FORMAT_INTO(raw, format);
    if (style == STYLE_JOURNAL) {
        snprintf(start, sizeof(start), "<%d>", priority);
        label = "";
    } else if (style == STYLE_TIMED) {
        time_t now = time(NULL);
        struct tm local;

        strftime(start, sizeof(start), "%Y-%m-%d %H:%M:%S ", localtime_r(&now, &local));
    }
    char *line = text_harmless(raw, sizeof(raw));
    fprintf(stderr, "%s%s%s%s%s\n", start, coloured ? colour : "", label,
            coloured ? COLOUR_OFF : "", line);
    free(line);
}
