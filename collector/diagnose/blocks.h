/* blocks.h - finds, line by line, what each line of a log is part of. */
#pragma once

#include "collector/diagnose/log_lines.h"

/* How far a traceback has come. */
struct traceback {
    bool in_frames;
    bool is_survived;
    bool is_chained; /* it follows a line that links it to the last exception */
    bool has_direct_cause;
    bool has_own_frame;
    size_t first_frame;
    size_t last_frame;
    size_t indent; /* of its last frame: a workflow manager indents the whole of it */
};

/* How far an error's message has come. */
struct open_message {
    int lines_left; /* 0: no message is open */
    int paragraph_left;
    bool is_boxed; /* it lasts until a ruled line */
    bool may_wrap; /* its program breaks long lines */
    size_t indent;
    size_t block;
};

/* Set `signatures`, and leave the rest zeroed. */
struct blocks {
    const struct signatures *signatures;
    struct traceback traceback;
    struct open_message message;
    size_t exception_block; /* of the last exception */
    size_t exception_first_frame;
    int cancel_reach; /* lines in which srun may still report the tasks of a cancelled step */
};

/* Call it once for each line, as it is added. It may take the line's indent off. */
void blocks_mark_last(struct blocks *blocks, struct log_lines *lines);
/* Call it for each blank line. */
void blocks_end_paragraph(struct blocks *blocks);
