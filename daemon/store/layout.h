/* layout.h - the files of a state directory. */
#pragma once

#define DATABASE_NAME "state.db"
#define WAL_NAME DATABASE_NAME "-wal"
#define WAL_INDEX_NAME DATABASE_NAME "-shm"
#define LOCK_NAME "lock"
#define HOST_NAME "host"

enum {
    /* The state shows everyone's jobs: it is for the daemon and the admins' group. */
    STATE_DIRECTORY_MODE = 0750,
    STATE_FILE_MODE = 0640,
};
