#include "cli/from_slurm/progress.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/terminal.h"
#include "common/base/text.h"

#define CLEAR_LINE "\r\033[K"
#define TERMINAL_EVERY_MS 100
#define LINE_EVERY_MS (10 * SECOND_MS)
#define LONG_SILENCE_MS (5 * SECOND_MS)

struct progress_line progress_start(void)
{
    return (struct progress_line){.is_terminal =
                                      isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb")};
}

void progress_show(struct progress_line *progress)
{
    int64_t now_ms = clock_monotonic_ms();

    if (progress->day != progress->shown_day || progress->runs != progress->shown_runs) {
        progress->shown_day = progress->day;
        progress->shown_runs = progress->runs;
        progress->changed_ms = now_ms;
    }
    if (now_ms < progress->due_ms)
        return;

    int64_t silent_ms = now_ms - progress->changed_ms;
    size_t width = terminal_width(stderr);
    struct buffer line = {0};

    buffer_printf(&line, "reading %s%s, day %" PRId64 " of %" PRId64 ", %" PRId64 " jobs",
                  civil_date_label(civil_from_unix(progress->day)).text,
                  progress->is_for_comparison ? " to compare with" : "",
                  MIN(progress->days_done + 1, progress->days), progress->days, progress->runs);
    if (silent_ms >= LONG_SILENCE_MS)
        buffer_printf(&line, "; waiting %s for sacct", duration_label(silent_ms / SECOND_MS).text);
    if (progress->is_terminal)
        fprintf(stderr, CLEAR_LINE "%.*s", (int)(width ? width - 1 : line.length), line.data);
    else
        log_info("%s", line.data);
    progress->due_ms = now_ms + (progress->is_terminal ? TERMINAL_EVERY_MS : LINE_EVERY_MS);
    buffer_free(&line);
}

void progress_end(const struct progress_line *progress)
{
    if (progress->is_terminal)
        fputs(CLEAR_LINE, stderr);
}
