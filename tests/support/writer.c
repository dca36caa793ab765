#include "support/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/sandbox.h"

static const char *rotated_name(const char *path)
{
    static int number;

    return sandbox_format("%s.%d", path, ++number);
}

static void write_in_place(const char *path, const char *text)
{
    ssize_t size = (ssize_t)strlen(text);
    int fd = open(path, O_WRONLY | O_CLOEXEC);

    ck_assert(fd >= 0 && write(fd, text, (size_t)size) == size && ftruncate(fd, size) == 0);
    close(fd);
}

void writer_write(enum habit habit, const char *path, const char *text)
{
    if (habit == HABIT_RENAME_OVER) {
        const char *temporary = sandbox_format("%s.tmp", path);

        sandbox_write(temporary, text);
        ck_assert_int_eq(rename(temporary, path), 0);
    } else if (habit == HABIT_APPEND || access(path, F_OK) < 0) {
        sandbox_append(path, text);
    } else if (habit == HABIT_IN_PLACE) {
        write_in_place(path, text);
    } else {
        if (habit == HABIT_ROTATE)
            ck_assert_int_eq(rename(path, rotated_name(path)), 0);
        else if (habit == HABIT_COPY_TRUNCATE)
            sandbox_copy(path, rotated_name(path));
        else if (habit == HABIT_RECREATE)
            sandbox_remove(path);
        sandbox_write(path, text);
    }
}

bool writer_destroys(enum habit habit)
{
    return habit >= HABIT_TRUNCATE;
}
