/* The least that any such daemon must do: inotify, a read of the new bytes, and for a failure one
 * synced SQLite commit and one POST. It parses nothing, and remembers no position on disk.
 *
 *   bench_floor PORT    watches captures/
 *   bench_floor stat    stats every file in captures/, and ends
 */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SLOTS = 1 << 20 /* more than the benchmark has jobs */
};

static off_t offsets[SLOTS];
static int directory_fd;
static sqlite3 *db;
static sqlite3_stmt *insert;
static uint16_t port;

static void must(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static void post(long job)
{
    struct sockaddr_in sink = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    char text[256];
    int length = snprintf(text, sizeof(text),
                          "POST / HTTP/1.0\r\nContent-Length: 17\r\n\r\n{\"job\":\"%07ld\"}", job);

    must(connect(fd, (struct sockaddr *)&sink, sizeof(sink)) == 0, "connect");
    must(write(fd, text, (size_t)length) == length && read(fd, text, sizeof(text)) > 0, "post");
    close(fd);
}

static void read_new_bytes(const char *name)
{
    static alignas(4096) char bytes[1 << 17];
    long job = strtol(name, NULL, 10);
    int fd = openat(directory_fd, name, O_RDONLY);
    ssize_t length = sizeof(bytes);
    int failed = 0;

    while (fd >= 0 && length == sizeof(bytes)) {
        length = pread(fd, bytes, sizeof(bytes), offsets[job % SLOTS]);
        must(length >= 0, name);
        offsets[job % SLOTS] += length;
        failed |= memmem(bytes, (size_t)length, "JobState=FAILED", 15) != NULL;
    }
    close(fd);
    if (!failed)
        return;
    sqlite3_bind_int64(insert, 1, job);
    must(sqlite3_step(insert) == SQLITE_DONE, "commit");
    sqlite3_reset(insert);
    if (sqlite3_changes(db) > 0)
        post(job);
}

static void stat_file(const char *name)
{
    struct stat status;

    must(fstatat(directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0, name);
}

static void each_file(void (*visit)(const char *name))
{
    DIR *directory = opendir("captures");

    must(directory != NULL, "captures");
    directory_fd = dirfd(directory);
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            visit(entry->d_name);
}

int main(int argc, char **argv)
{
    alignas(struct inotify_event) char events[16384];

    must(argc == 2, "usage");
    if (strcmp(argv[1], "stat") == 0) {
        each_file(stat_file);
        return 0;
    }
    port = (uint16_t)strtol(argv[1], NULL, 10);
    must(sqlite3_open("state/floor.db", &db) == SQLITE_OK &&
             sqlite3_exec(db,
                          "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                          "CREATE TABLE told (job INTEGER PRIMARY KEY)",
                          NULL, NULL, NULL) == SQLITE_OK &&
             sqlite3_prepare_v2(db, "INSERT OR IGNORE INTO told VALUES (?)", -1, &insert, NULL) ==
                 SQLITE_OK,
         "state/floor.db");

    int changes = inotify_init();
    must(inotify_add_watch(changes, "captures", IN_MODIFY) >= 0, "inotify");
    each_file(read_new_bytes);
    for (ssize_t length; (length = read(changes, events, sizeof(events))) > 0;) {
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const void *)at;

            if (event->len > 0)
                read_new_bytes(event->name);
            at += sizeof(*event) + event->len;
        }
    }
    return 1;
}
