/* diagnose.c - `jobherald diagnose`. */
#include "collector/diagnose/diagnose.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/base/charset.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"

enum {
    KEPT_BYTES = 4 * LOG_TAIL_BYTES /* enough for a whole tail, even in UTF-32 */
};

/* A pipe is read to its end. The first bytes are kept apart, because they show the encoding, and
 * how the run began. The tail starts at a multiple of 4 bytes, so that it starts with a whole unit
 * of UTF-16 or UTF-32. */
static int read_tail(int fd, struct buffer *head, struct buffer *tail)
{
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t length;

    lseek(fd, 0, SEEK_SET);
    while ((length = read(fd, buffer_reserve(tail, LOG_TAIL_BYTES), LOG_TAIL_BYTES)) > 0) {
        buffer_resize(tail, tail->length + (size_t)length);
        if (head->length < LOG_HEAD_BYTES) {
            buffer_append(head, tail->data + head->length, (size_t)length);
            if (size > (off_t)2 * KEPT_BYTES && head->length >= LOG_HEAD_BYTES)
                lseek(fd, (size - KEPT_BYTES) / 4 * 4, SEEK_SET);
        }
        if (tail->length > KEPT_BYTES)
            buffer_drop_front(tail, (tail->length - KEPT_BYTES) / 4 * 4);
    }
    return (int)length;
}

static void decode(struct buffer *head, const struct buffer *tail, struct buffer *start,
                   struct buffer *text)
{
    struct encoding encoding = encoding_detect(buffer_span(head));

    encoding_decode(encoding, buffer_span(tail), text);
    if (tail->length < KEPT_BYTES)
        return;
    buffer_resize(head, MIN(head->length, LOG_HEAD_BYTES));
    encoding_decode(encoding, buffer_span(head), start);
}

/* `start` stays empty if `text` is the whole log. */
static int read_log(const char *path, struct buffer *start, struct buffer *text, struct error *err)
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct buffer head = {0};
    struct buffer tail = {0};
    struct stat status;
    int result = 0;

    if (fd >= 0 && fstat(fd, &status) == 0 &&
        (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) && strcmp(path, "-") != 0)
        result = error_set(err, "%s: a device, and no log", path);
    else if (fd < 0 || read_tail(fd, &head, &tail) < 0)
        result = error_set(err, "%s: %s", path, strerror(errno));
    else if (span_starts(buffer_span(&head), "\x1f\x8b"))
        result = error_set(err, "%s: compressed; try zcat FILE | jobherald diagnose -", path);
    else
        decode(&head, &tail, start, text);
    close_quietly(fd);
    buffer_free(&head);
    buffer_free(&tail);
    return result;
}

/* What the owner's message would say. Each is empty if there is none. */
struct wording {
    struct buffer summary;
    struct buffer advice;
};

static struct wording wording_of(const struct diagnosis *diagnosis)
{
    const struct signature *found = diagnosis->signature;
    struct wording wording = {0};

    if (!found)
        return wording;
    facts_summary(diagnosis->fact_summary, found->summary, &diagnosis->facts, &wording.summary);
    if (!facts_fill(diagnosis->fact_advice, &diagnosis->facts, &wording.advice) && found->advice)
        buffer_add(&wording.advice, found->advice);
    return wording;
}

static void print_json(const char *path, const struct diagnosis *diagnosis,
                       const struct wording *wording)
{
    const char *cause = diagnosis->signature ? diagnosis->signature->id : NULL;
    json_t *excerpt = json_array();

    for (size_t i = 0; i < diagnosis->excerpt.count; i++)
        json_array_append_new(excerpt, text_to_json(diagnosis->excerpt.lines[i]));
    command_print_json(
        json_pack("{so so so so so so so so}", "file", text_to_json(path), "cause",
                  text_to_json(cause), "summary", text_to_json(wording->summary.data), "advice",
                  text_to_json(wording->advice.length > 0 ? wording->advice.data : NULL), "line",
                  line_to_json(diagnosis->line), "location", line_to_json(diagnosis->location),
                  "excerpt", excerpt, "facts", facts_to_json(&diagnosis->facts)));
}

static void print_harmless(const char *before, const char *text, const char *after)
{
    char *harmless = text_harmless(text, 400);

    printf("%s%s%s", before, harmless, after);
    free(harmless);
}

static void print_text(const char *path, const struct diagnosis *diagnosis,
                       const struct wording *wording)
{
    print_harmless("", path, ": ");
    if (diagnosis->signature)
        print_harmless("the job ", buffer_text(&wording->summary), "\n");
    else
        puts("no cause found");
    if (wording->advice.length > 0)
        print_harmless("  ", buffer_text(&wording->advice), "\n");
    for (size_t i = 0; i < diagnosis->excerpt.count; i++)
        printf("  > %s\n", diagnosis->excerpt.lines[i]);
}

static enum exit_status run(const struct arguments *arguments)
{
    struct error err;
    bool found = false;
    bool unreadable = false;

    if (arguments->operands.count == 0)
        return usage_error(&diagnose_command, "name a log, or - for stdin");

    struct signatures *signatures = signatures_load(flag_value(arguments, "signatures"), &err);

    if (!signatures) {
        log_error("%s", err.text);
        return EXIT_USAGE;
    }
    for (size_t i = 0; i < arguments->operands.count; i++) {
        const char *path = arguments->operands.items[i];
        struct buffer start = {0};
        struct buffer text = {0};

        if (read_log(path, &start, &text, &err) < 0) {
            log_error("%s", err.text);
            unreadable = true;
            continue;
        }

        struct run_log log = {buffer_span(&text), buffer_span(&start)};
        bool completed = flag_given(arguments, "completed");
        struct diagnosis diagnosis =
            diagnose(signatures, log, completed ? FATAL_ERROR_AT_END : ERROR_NEAR_END);

        if (completed && !diagnosis.signature)
            diagnosis = diagnose_failed_start(signatures, log);

        struct wording wording = wording_of(&diagnosis);

        found |= diagnosis.signature != NULL;
        (flag_given(arguments, "json") ? print_json : print_text)(path, &diagnosis, &wording);
        buffer_free(&wording.summary);
        buffer_free(&wording.advice);
        buffer_free(&start);
        buffer_free(&text);
    }
    signatures_destroy(signatures);
    return found && !unreadable ? EXIT_FINE : EXIT_FAILED;
}

const struct command diagnose_command = {
    .name = "diagnose",
    .summary = "Say why a job died, from its log",
    .help =
        "Usage: jobherald diagnose [--json] [--completed] [--signatures FILE] LOG...\n"
        "Reads the end of each log, or of - (stdin), and prints the cause, the next step and\n"
        "the lines of the error.\n\n"
        "      --completed        the job exited with 0: only a fatal error at the end counts,\n"
        "                         or a program that never started\n"
        "      --signatures FILE  your own signatures, which come before the built-in ones\n"
        "      --json             one JSON object a line\n\n"
        "Exits with 1 if it finds no cause in any log, or cannot read one.\n",
    .flags = " json completed signatures ",
    .run = run,
};
