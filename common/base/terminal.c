#include "common/base/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

#include "common/base/text.h"

enum {
    GAP = 2,
    NARROWEST = 4,
    MAX_CELL_BYTES = 400,
    LONG_ROWS = 10000,
};

/* While output is buffered: the file that takes it, and what stdout was before. */
static FILE *buffered;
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

void terminal_buffer_output(void)
{
    struct stat status;

    mask_stop_signals(SIG_BLOCK);
    if (fstat(STDOUT_FILENO, &status) < 0 || S_ISREG(status.st_mode) || !(buffered = tmpfile()))
        return;
    real_stdout = dup(STDOUT_FILENO);
    dup2(fileno(buffered), STDOUT_FILENO);
}

void terminal_release_output(void)
{
    char bytes[BUFSIZ];

    mask_stop_signals(SIG_UNBLOCK);
    if (!buffered)
        return;
    fflush(stdout);
    dup2(real_stdout, STDOUT_FILENO);
    close(real_stdout);
    real_stdout = STDOUT_FILENO;
    rewind(buffered);
    for (size_t length; (length = fread(bytes, 1, sizeof(bytes), buffered)) > 0;)
        fwrite(bytes, 1, length, stdout);
    fclose(buffered);
    buffered = NULL;
}

struct text_table text_table_create(const char *headings)
{
    struct text_table table = {0};

    for (struct span rest = span_of(headings); rest.start; table.columns++) {
        struct span heading = span_split(&rest, '\t');

        strings_take(&table.cells, xstrndup(heading.start, span_length(heading)));
    }
    return table;
}

void text_table_add(struct text_table *table, const char *const *cells)
{
    for (size_t i = 0; i < table->columns; i++)
        strings_take(&table->cells, text_harmless(cells[i] ? cells[i] : "-", MAX_CELL_BYTES));
}

/* Shortens `text` to at most `limit` columns of the terminal, and returns its width. */
static size_t fit(struct span *text, size_t limit)
{
    size_t width = 0;

    for (struct span rest = *text; rest.start < rest.end;) {
        const char *before = rest.start;
        int columns = wcwidth((wchar_t)utf8_take_character(&rest));
        size_t wider = width + (columns < 0 ? 1 : (size_t)columns);

        if (wider > limit) {
            text->end = before;
            break;
        }
        width = wider;
    }
    return width;
}

static size_t width_of(const char *cell)
{
    struct span text = span_of(cell);

    return fit(&text, SIZE_MAX);
}

static void choose_widths(const struct text_table *table, size_t limit, size_t *widths)
{
    size_t total = GAP * (table->columns - 1);

    for (size_t i = 0; i < table->cells.count; i++) {
        size_t width = width_of(table->cells.items[i]);

        widths[i % table->columns] = MAX(widths[i % table->columns], width);
    }
    for (size_t column = 0; column < table->columns; column++)
        total += widths[column];
    for (; limit > 0 && total > limit; total--) {
        size_t widest = 0;

        for (size_t column = 1; column < table->columns; column++)
            widest = widths[column] >= widths[widest] ? column : widest;
        if (widths[widest] <= NARROWEST)
            break;
        widths[widest]--;
    }
}

static void print_cell(const char *cell, size_t width, bool last, FILE *out)
{
    struct span text = span_of(cell);
    bool cut = width_of(cell) > width;
    size_t used = fit(&text, width - cut) + cut;

    fprintf(out, "%.*s%s%*s", (int)span_length(text), text.start, cut ? "…" : "",
            last ? 0 : (int)(width - used + GAP), "");
}

void text_table_print(const struct text_table *table, FILE *out)
{
    bool colour = terminal_wants_colour(out);

    if (table->columns == 0 || table->cells.count == table->columns)
        return;
    size_t *widths = xcalloc(table->columns, sizeof(*widths));
    choose_widths(table, terminal_width(out), widths);
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % table->columns;
        bool last = column + 1 == table->columns;

        fputs(colour && i == 0 ? COLOUR_BOLD : "", out);
        print_cell(table->cells.items[i], widths[column], last, out);
        fputs(colour && i + 1 == table->columns ? COLOUR_OFF : "", out);
        fputs(last ? "\n" : "", out);
    }
    free(widths);
}

void text_table_print_if_long(struct text_table *table, FILE *out)
{
    struct strings headings = {0};

    if (table->cells.count <= LONG_ROWS * table->columns)
        return;
    text_table_print(table, out);
    for (size_t i = 0; i < table->columns; i++)
        strings_add(&headings, table->cells.items[i]);
    strings_free(&table->cells);
    table->cells = headings;
}

void text_table_free(struct text_table *table)
{
    strings_free(&table->cells);
}

/* Where to end a line of at most `room` characters: at a space, unless one word is longer. */
static const char *break_point(const char *text, size_t room)
{
    struct span rest = span_of(text);
    const char *space = NULL;

    for (size_t used = 0; rest.start < rest.end; used++) {
        if (*rest.start == ' ')
            space = rest.start;
        if (used >= room && space)
            return space;
        utf8_take_character(&rest);
    }
    return rest.end;
}

void print_coloured(const char *colour, int indent, const char *format, ...)
{
    enum {
        HANG = 2,
        LEAST_ROOM = 20
    };
    size_t width = terminal_width(stdout);
    bool coloured = colour && terminal_wants_colour(stdout);
    char raw[8192];

    FORMAT_INTO(raw, format);

    char *text = text_harmless(raw, sizeof(raw));
    const char *line = text;
    fputs(coloured ? colour : "", stdout);
    do {
        int margin = indent + (line == text ? 0 : HANG);
        size_t room = width ? MAX(width, (size_t)margin + LEAST_ROOM) - (size_t)margin : SIZE_MAX;
        const char *end = break_point(line, room);

        printf("%*s%.*s\n", margin, "", (int)(end - line), line);
        line = end + strspn(end, " ");
    } while (*line);
    fputs(coloured ? COLOUR_OFF : "", stdout);
    free(text);
}
