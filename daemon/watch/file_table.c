#include "daemon/watch/file_table.h"

#include "common/base/hash.h"
#include "common/base/text.h"

/* uthash starts small and lets chains grow to ten. With 100,000 files each link is a cache miss.
 * This costs 1 MB a watch. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS_LOG2 16U
#define HASH_INITIAL_NUM_BUCKETS (1U << HASH_INITIAL_NUM_BUCKETS_LOG2)

struct file *file_table_find(const struct file_table *files, const char *path)
{
    struct file *file;

    HASH_FIND_STR(files->table, path, file);
    return file;
}

struct file *file_table_add(struct file_table *files, const char *path)
{
    size_t length = strlen(path);
    struct file *file = xcalloc(1, sizeof(*file) + length + 1);
    memcpy(file->path, path, length + 1);
    file->cursor.line = 1;
    HASH_ADD_KEYPTR(hh, files->table, file->path, (unsigned)length, file);
    return file;
}

struct file *file_table_get(struct file_table *files, const char *path)
{
    struct file *file = file_table_find(files, path);

    return file ? file : file_table_add(files, path);
}

void file_table_remove(struct file_table *files, struct file *file)
{
    file_table_set_problem(files, file, (struct file_problem){0});
    file_table_set_error(files, file, 0);
    HASH_DEL(files->table, file);
    free(file);
}

void file_table_free(struct file_table *files)
{
    struct file *file = files->table;

    HASH_CLEAR(hh, files->table);
    while (file) {
        struct file *next = file->hh.next;

        free(file->problem);
        free(file);
        file = next;
    }
    *files = (struct file_table){0};
}

bool file_table_set_problem(struct file_table *files, struct file *file,
                            struct file_problem problem)
{
    if (text_equal(problem.text, file->problem))
        return false;
    text_replace(&file->problem, xstrdup(problem.text));
    file->problem_line = problem.line;
    files->unusable -= file->unusable;
    file->unusable = problem.text && problem.line == UNKNOWN;
    files->unusable += file->unusable;

    uint32_t hash = (uint32_t)hash_text(problem.text);
    if (!problem.text || hash == file->logged)
        return false;
    file->logged = hash;
    return true;
}

void file_table_set_error(struct file_table *files, struct file *file, int error)
{
    files->unreadable += (error != 0) - (file->error != 0);
    file->error = (uint16_t)error;
    if (error && !files->unreadable_example)
        files->unreadable_example = file;
    if (!error && files->unreadable_example == file)
        files->unreadable_example = NULL;
}

void file_table_choose_example(struct file_table *files)
{
    if (files->unreadable == 0)
        return;
    for (struct file *file = files->table; file && !files->unreadable_example; file = file->hh.next)
        if (file->error)
            files->unreadable_example = file;
}
