/* repeat.h - recognises a record that is the last one over again, but for its run time.
 * Nearly every record in a long capture is, and comparing costs far less than splitting. */
#pragma once

#include "common/base/buffer.h"
#include "common/capture/record.h"

enum {
    REPEAT_GAPS = 2
};

/* A zeroed one matches nothing. */
struct repeat {
    struct buffer text;  /* the last record, and all after it up to the next header */
    size_t lines_length; /* of that, all but the banner that is glued to the header */
    int64_t line_count;
    bool whole; /* as record_is_whole */
    struct {
        size_t start;
        size_t end;
    } gaps[REPEAT_GAPS]; /* RunTime and LastSchedEval, whose digits may differ */
};

/* `record` was split from the start of `text`, and reached its end. */
void repeat_remember(struct repeat *repeat, struct span text, const struct record *record);
void repeat_forget(struct repeat *repeat);

/* True if `text` is a repeat: of all of repeat->text, or of its lines alone. Sets *run_time. */
bool repeat_matches(const struct repeat *repeat, struct span text, struct span *run_time);
