#include "collector/log_readers.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/process.h"

enum {
    CHILD_LIMIT_SECONDS = 3,
    START_LIMIT_MS = 7000, /* after which no further child is started */
    MAX_CHILDREN = 64,
    MAX_OF_ONE_OWNER = 8, /* with those that are stuck */
    MAX_MARKS = 20000,
    POLL_MS = 100,
};

struct child {
    pid_t pid;
    int64_t uid;
    size_t index; /* of its question */
    int64_t deadline_ms;
};

struct asking {
    struct log_readers *readers;
    struct log_question *questions;
    log_answer_f *answered;
    void *context;
    struct child children[MAX_CHILDREN];
    struct pollfd pipes[MAX_CHILDREN];
    size_t running;
};

static struct hash128 mark_key(const struct log_question *question, size_t file)
{
    return hash128_printf("%lld\n%s", (long long)question->uid,
                          question->paths[file] ? question->paths[file] : "");
}

/* What a run that is under way has already written must not count as an older run's. */
static void keep_marks(struct log_readers *readers, const struct log_question *question,
                       const struct log_answer *answer)
{
    for (size_t file = 0; file < LOG_FILES; file++) {
        const struct log_mark *mark = &answer->marks[file];
        struct hash128 key = mark_key(question, file);

        if (mark->size <= 0 || (question->marks_only && question->started_at != UNKNOWN &&
                                mark->modified >= question->started_at))
            continue;
        *(struct log_mark *)map_get(&readers->marks, MAP_KEY(key), sizeof(*mark)) = *mark;
        if (map_count(&readers->marks) > MAX_MARKS)
            map_remove(&readers->marks, map_first(&readers->marks));
    }
}

static void reap(struct log_readers *readers)
{
    MAP_EACH (struct child, child, &readers->unreaped) {
        int status;

        if (!process_has_ended(child->pid, &status))
            continue;
        if (WIFEXITED(status) && WEXITSTATUS(status) == LOG_CHILD_NO_RIGHTS &&
            !readers->lack_of_rights_told) {
            readers->lack_of_rights_told = true;
            log_warning("cannot read other users' logs, so their alerts will have no cause; that "
                        "needs root, with CAP_SETUID and CAP_SETGID");
        }
        map_remove(&readers->unreaped, child);
    }
}

static size_t children_of(const struct asking *asking, int64_t uid)
{
    size_t count = 0;

    for (size_t i = 0; i < asking->running; i++)
        count += asking->children[i].uid == uid;
    MAP_EACH (const struct child, child, &asking->readers->unreaped)
        count += child->uid == uid;
    return count;
}

static void start(struct asking *asking, size_t index)
{
    struct log_question *question = &asking->questions[index];
    int pipe_end = -1;

    for (size_t file = 0; file < LOG_FILES; file++) {
        struct hash128 key = mark_key(question, file);
        const struct log_mark *mark = map_find(&asking->readers->marks, MAP_KEY(key));

        question->marks[file] = mark ? *mark : (struct log_mark){0};
    }

    pid_t pid = process_fork_with_pipe(&pipe_end);

    if (pid == 0)
        log_child_main(asking->readers->signatures, question, pipe_end, CHILD_LIMIT_SECONDS);
    if (pid < 0) {
        asking->answered(asking->context, index, NULL);
        return;
    }
    asking->pipes[asking->running] = (struct pollfd){.fd = pipe_end, .events = POLLIN};
    asking->children[asking->running++] = (struct child){
        pid, question->uid, index, clock_monotonic_ms() + CHILD_LIMIT_SECONDS * SECOND_MS};
}

/* It is never waited for: a filesystem can keep even a killed process. */
static void finish(struct asking *asking, size_t slot)
{
    struct log_readers *readers = asking->readers;
    struct child child = asking->children[slot];
    struct log_answer answer;
    bool is_whole =
        process_receive(child.pid, asking->pipes[slot].fd, 0, &answer, sizeof(answer)) &&
        answer.signature < (int64_t)readers->signatures->count;

    *(struct child *)map_get(&readers->unreaped, MAP_KEY(child.pid), sizeof(child)) = child;
    asking->running--;
    asking->pipes[slot] = asking->pipes[asking->running];
    asking->children[slot] = asking->children[asking->running];
    if (is_whole) {
        answer.quote[sizeof(answer.quote) - 1] = '\0';
        keep_marks(readers, &asking->questions[child.index], &answer);
    }
    asking->answered(asking->context, child.index, is_whole ? &answer : NULL);
}

void log_readers_ask(struct log_readers *readers, struct log_question *questions, size_t count,
                     log_answer_f *answered, void *context)
{
    struct asking asking = {readers, questions, answered, .context = context};
    int64_t last_start_ms = clock_monotonic_ms() + START_LIMIT_MS;
    bool *is_begun = xcalloc(count, sizeof(bool));

    for (size_t begun = 0; begun < count || asking.running > 0;) {
        reap(readers);
        for (size_t i = 0; i < count && asking.running < MAX_CHILDREN; i++) {
            bool too_late = clock_monotonic_ms() > last_start_ms;

            if (is_begun[i] ||
                (!too_late && children_of(&asking, questions[i].uid) >= MAX_OF_ONE_OWNER))
                continue;
            is_begun[i] = true;
            begun++;
            if (too_late)
                answered(context, i, NULL);
            else
                start(&asking, i);
        }
        poll(asking.pipes, asking.running, asking.running > 0 ? POLL_MS : 1);
        for (size_t slot = asking.running; slot-- > 0;)
            if (asking.pipes[slot].revents ||
                clock_monotonic_ms() > asking.children[slot].deadline_ms)
                finish(&asking, slot);
    }
    /* A moment for the last children to exit, so that what they tell by that is not a round late.
     */
    poll(NULL, 0, count > 0 ? 2 : 0);
    reap(readers);
    free(is_begun);
}

void log_readers_free(struct log_readers *readers)
{
    map_free(&readers->marks);
    map_free(&readers->unreaped);
}
