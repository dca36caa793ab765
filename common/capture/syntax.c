#include "common/capture/syntax.h"

const struct key_row keys[KEY_COUNT] = {
#define READ(type, member, format, key, spelling, line, place, ...) [key] = {spelling, line, place},
#define DERIVED(...)
#include "common/model/fields.def"
    [KEY_PRIORITY] = {"Priority", KEY_PRIORITY, PLACE_STATE},
    [KEY_REQUEUE] = {"Requeue", KEY_REQUEUE, PLACE_STATE},
    [KEY_RUN_TIME] = {"RunTime", KEY_RUN_TIME, PLACE_STATE},
    [KEY_LAST_SCHED_EVAL] = {"LastSchedEval", KEY_LAST_SCHED_EVAL, PLACE_RESOURCES},
    [KEY_NUM_CPUS] = {"NumCPUs", KEY_NUM_NODES, PLACE_RESOURCES},
    [KEY_CPUS_PER_TASK] = {"CPUs/Task", KEY_NUM_NODES, PLACE_RESOURCES},
    [KEY_OVER_SUBSCRIBE] = {"OverSubscribe", KEY_OVER_SUBSCRIBE, PLACE_RESOURCES},
    [KEY_EXCLUSIVE] = {"Exclusive", KEY_OVER_SUBSCRIBE, PLACE_RESOURCES},
    [KEY_CPUS_PER_TRES] = {"CpusPerTres", KEY_CPUS_PER_TRES, PLACE_AFTER_TEXT},
    [KEY_ELIGIBLE_TIME] = {"EligibleTime", KEY_SUBMIT_TIME, PLACE_STATE},
    [KEY_REQ_TRES] = {"ReqTRES", KEY_REQ_TRES, PLACE_RESOURCES},
    [KEY_ALLOC_TRES] = {"AllocTRES", KEY_ALLOC_TRES, PLACE_RESOURCES},
    [KEY_JOB_GRES] = {"JOB_GRES", KEY_JOB_GRES, PLACE_RESOURCES},
    [KEY_NODES] = {"Nodes", KEY_NODES, PLACE_RESOURCES},
    [KEY_MIN_CPUS_NODE] = {"MinCPUsNode", KEY_MIN_CPUS_NODE, PLACE_RESOURCES},
    [KEY_GRES] = {"Gres", KEY_GRES, PLACE_RESOURCES},
    [KEY_SUBMIT_LINE] = {"SubmitLine", KEY_SUBMIT_LINE, PLACE_SUBMIT_LINE},
    [KEY_OTHER_TEXT] = {"AdminComment", KEY_OTHER_TEXT, PLACE_OTHER_TEXT},
    [KEY_EXTRA] = {"Extra", KEY_EXTRA, PLACE_EXTRA},
    [KEY_TRES_PER_JOB] = {"TresPerJob", KEY_TRES_PER_JOB, PLACE_AFTER_TEXT},
    [KEY_TRES_PER_NODE] = {"TresPerNode", KEY_TRES_PER_NODE, PLACE_AFTER_TEXT},
    [KEY_TRES_PER_TASK] = {"TresPerTask", KEY_TRES_PER_TASK, PLACE_AFTER_TEXT},
    [KEY_MAIL_USER] = {"MailUser", KEY_MAIL_USER, PLACE_AFTER_TEXT},
};

struct spelling {
    const char *text;
    enum key key;
    size_t length;
};

/* Those of older versions, and more keys that are only stepped over. */
static const struct spelling other_spellings[] = {
    {"PackJobId", .key = KEY_HET_JOB_ID},
    {"PackJobOffset", .key = KEY_HET_OFFSET},
    {"Name", .key = KEY_NAME},
    {"TRES", .key = KEY_ALLOC_TRES},
    {"SystemComment", .key = KEY_OTHER_TEXT},
    {"BurstBuffer", .key = KEY_OTHER_TEXT},
    {"BurstBufferState", .key = KEY_OTHER_TEXT},
    {"Container", .key = KEY_OTHER_TEXT},
};

enum {
    SLOTS = 256
};
_Static_assert(KEY_COUNT + ARRAY_SIZE(other_spellings) < SLOTS / 2, "the table needs free slots");

/* A hash table. A clash takes the next free slot, so of two equal spellings the field's wins. */
static struct spelling slots[SLOTS];

static size_t first_slot(const char *text, size_t length)
{
    return (length * 37 + (size_t)(unsigned char)text[0] * 5 + (unsigned char)text[length / 2]) %
           SLOTS;
}

static void add_spelling(const char *text, enum key key)
{
    size_t slot = first_slot(text, strlen(text));

    while (slots[slot].text)
        slot = (slot + 1) % SLOTS;
    slots[slot] = (struct spelling){text, key, strlen(text)};
}

/* Before main, so that threads only ever read it. */
__attribute__((constructor)) static void fill_slots(void)
{
    for (enum key key = KEY_UNKNOWN + 1; key < KEY_COUNT; key++)
        add_spelling(keys[key].spelling, key);
    for (size_t i = 0; i < ARRAY_SIZE(other_spellings); i++)
        add_spelling(other_spellings[i].text, other_spellings[i].key);
}

enum key key_read(struct span text, const char **value)
{
    const char *at = text.start;

    while (at < text.end && (*at > '=' || (*at != '=' && !is_space(*at))))
        at++;
    *value = at < text.end && *at == '=' ? at + 1 : NULL;
    if (!*value)
        return KEY_UNKNOWN;

    size_t length = (size_t)(at - text.start);
    for (size_t slot = first_slot(text.start, length); slots[slot].text; slot = (slot + 1) % SLOTS)
        if (slots[slot].length == length && memcmp(slots[slot].text, text.start, length) == 0)
            return slots[slot].key;
    return KEY_UNKNOWN;
}

enum {
    MAX_ID_DIGITS = 10,
    MAX_USER_BYTES = 512, /* the login, the uid and a site's full name */
};

bool boundary_is_job_line(struct span text)
{
    if (!span_starts(text, "JobId="))
        return false;
    text.start += strlen("JobId=");
    text = within(text.start, text.end, MAX_ID_DIGITS + 1);
    return span_take_number(&text) != UNKNOWN && text.start < text.end && is_space(*text.start);
}

const char *boundary_find_glued_job(struct span line)
{
    /* This runs on every line, and memchr is much quicker than memmem. */
    for (; (line.start = span_find_byte(line, 'J')); line.start++) {
        const char *value;

        if (!boundary_is_job_line(line))
            continue;
        const char *second = skip_blanks(word_end(line.start, line.end), line.end);
        enum key key = key_read(within(second, line.end, 16), &value);
        if (key == KEY_NAME || key == KEY_ARRAY_JOB_ID || key == KEY_HET_JOB_ID)
            return line.start;
    }
    return NULL;
}

bool boundary_has_job_line(struct span text)
{
    while ((text.start = boundary_find_key(text, "JobId=", false)))
        if (boundary_is_job_line(text))
            return true;
    return false;
}

/* The login in "login(uid", which `text` must start with. */
static struct span read_login(struct span text)
{
    struct span login = {text.start, span_find_byte(text, '(')};

    if (!login.end || login.end == login.start || login.end + 1 == text.end ||
        !is_digit(login.end[1]) || span_find_byte(login, '='))
        return (struct span){0};
    return login;
}

/* `line` ends just before " GroupId=". The last UserId= is Slurm's; earlier ones are the name's. */
static bool read_user(struct span line, struct user_line *user)
{
    const char *first = skip_blanks(line.start, line.end);
    const char *key = span_find_last(line, "UserId=");
    user->start = key ? key : first;
    user->login = read_login((struct span){key ? key + strlen("UserId=") : first, line.end});
    return user->login.start != NULL;
}

bool boundary_find_user(struct span text, struct user_line *user)
{
    for (struct span rest = text; (rest.start = span_find(rest, "GroupId=")); rest.start++) {
        size_t before = (size_t)(rest.start - text.start);
        const char *reach = rest.start - MIN(before, MAX_USER_BYTES);

        user->group = rest.start;
        if (before > 0 && is_space(rest.start[-1]) &&
            read_user((struct span){line_start(reach, rest.start), rest.start}, user))
            return true;
    }
    return false;
}

const char *boundary_find_key(struct span text, const char *key, bool one_line)
{
    if (one_line) {
        for (struct span rest = text; (rest.start = span_find(rest, key)); rest.start++)
            if (rest.start > text.start && is_space(rest.start[-1]))
                return rest.start;
        return NULL;
    }
    while ((text.start = span_find_byte(text, '\n'))) {
        text.start = skip_blanks(text.start + 1, text.end);
        if (span_starts(text, key))
            return text.start;
    }
    return NULL;
}

const char *boundary_find_work_dir(struct span *text, bool one_line)
{
    bool in_other_job = false;

    for (const char *at = text->start; at < text->end;) {
        struct span line = {at, line_end(at, text->end)};
        bool is_first = at == text->start;

        at = line.end < text->end ? line.end + 1 : line.end;
        if (!is_first) {
            line.start = skip_blanks(line.start, line.end);
            in_other_job |= boundary_is_job_line(line) || span_find(line, " GroupId=");
            if (in_other_job && span_find(line, "Command=")) {
                text->end = line.start;
                return NULL;
            }
            if (span_starts(line, "WorkDir="))
                return line.start;
        }
        const char *found = one_line ? boundary_find_key(line, "WorkDir=", true) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

const char *boundary_find_std_err(struct span text, bool one_line)
{
    while ((text.start = boundary_find_key(text, "StdErr=", one_line))) {
        const char *next = boundary_find_key(text, "StdErr=", one_line);

        if (boundary_find_key((struct span){text.start, next ? next : text.end},
                              "StdIn=", one_line))
            return text.start;
    }
    return NULL;
}

/* A key that we know, or "SomeKey=word" that cannot be the rest of a path. */
static bool starts_key(struct span word)
{
    const char *value;
    enum key key = key_read(word, &value);

    if (key != KEY_UNKNOWN)
        return keys[key].place > PLACE_WORK_DIR;
    if (span_starts(word, "NtasksPerTRES:"))
        return true;
    return value && value - word.start > 4 && *word.start >= 'A' && *word.start <= 'Z' &&
           !span_find_byte(word, '.') &&
           (!span_find_byte(word, '/') || span_starts((struct span){value, word.end}, "gres/"));
}

const char *boundary_end_of_text(struct span line)
{
    const char *at = word_end(line.start, line.end);

    while (at < line.end) {
        struct span word = {skip_blanks(at, line.end), NULL};

        word.end = word_end(word.start, line.end);
        if (starts_key(word))
            return at;
        at = word.end;
    }
    return line.end;
}

struct span boundary_before_owner_text(struct span head)
{
    /* A file may lack the job line, or start within a record. */
    static const char *const marks[] = {"Name=",    "GroupId=", "Command=", "WorkDir=",
                                        "Comment=", "StdErr=",  "StdOut=",  "CauseLine="};

    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        const char *mark = span_find(head, marks[i]);

        head.end = mark ? mark + strlen(marks[i]) : head.end;
    }
    return head;
}
