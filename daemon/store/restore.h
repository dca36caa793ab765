/* restore.h - puts a copy in the place of a state directory's database. */
#pragma once

#include "daemon/store/store.h"

/* What says which alerts were sent after the copy was made. */
enum restore_evidence {
    EVIDENCE_NONE,
    EVIDENCE_RECEIPTS,
    EVIDENCE_REPLACED_STATE,
};

struct restore_result {
    enum restore_evidence evidence;
    char *kept_path; /* of the database that was replaced, or NULL; the caller frees it */
};

/* `copy` is from store_open_file, and is only read. The new database has the copy's format, and
 * belongs to this process. Fails if a daemon has the state. If it fails or is killed, the
 * directory holds either the old state or the new one, and it can be run again. */
int store_restore(struct store *copy, const char *directory, struct restore_result *result,
                  struct error *err);
