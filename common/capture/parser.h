/* parser.h - capture text to snapshots. Pure: the caller keeps the text, and says whether more
 * may come. A record has no terminator, so that decides when the last one is ready. */
#pragma once

#include "common/base/buffer.h"
#include "common/capture/file_job.h"
#include "common/capture/header.h"
#include "common/model/snapshot.h"

enum {
    MAX_RECORD_BYTES = 4 * 1024 * 1024 /* a longer record is used as far as this */
};

enum ending {
    ENDING_MORE,    /* more text follows at once */
    ENDING_FOR_NOW, /* the file ends here, but may be in the middle of a write */
    ENDING_SETTLED, /* the file ends here, and has been quiet */
};

struct parser_sink {
    /* The snapshot lives until the call returns. `repeated` means that only its sample differs
     * from that of the call before. */
    void (*snapshot)(void *context, const struct snapshot *snapshot, bool repeated);
    /* A record had to be left out. May be NULL. */
    void (*problem)(void *context, int64_t line, const char *cause);
    void *context;
    /* The change lives until the call returns. If this is NULL, a change counts as a problem. */
    void (*node_change)(void *context, const struct node_change *change);
};

/* A place in the text from which parsing can start again. */
struct position {
    int64_t offset;
    int64_t line;
};

enum {
    REPEAT_GAPS = 2
};

/* The last record, kept to recognise the same one again with another run time. Nearly every record
 * in a long capture is such a repeat, and comparing costs far less than splitting. A zeroed one
 * matches nothing. */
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

struct parser {
    struct position next;        /* of the first byte that is not yet consumed */
    struct position last_header; /* offset UNKNOWN until there is one */
    struct position last_record; /* likewise */
    bool found_anything;         /* a header or a record */
    bool waiting;                /* the text ended in a record that is not ready */
    struct file_job file;

    /* Private. */
    const char *path;
    struct parser_sink sink;
    struct header header;
    bool header_used; /* a record has followed the last header */
    bool last_was_sparse;
    struct buffer findings; /* the lines since that header */
    struct snapshot snapshot;
    struct buffer snapshot_text;
    struct repeat repeat;
};

/* Starts on a new text, in a parser that is zeroed or was used before. */
void parser_begin(struct parser *parser, struct parser_sink sink, struct position start);
/* After parser_begin: leaves out what does not belong in the file at `path`, which must outlive the
 * parse. `known` is what an earlier parse learned of the text before the start. */
void parser_set_file(struct parser *parser, const char *path, struct file_job known);
void parser_free(struct parser *parser);

/* Parses `text`, which starts at parser->next, and moves that past what it has finished with.
 * After ENDING_MORE the caller offers the rest again with more behind it; the rest is never longer
 * than MAX_RECORD_BYTES. The other endings finish the text. */
void parser_feed(struct parser *parser, struct span text, enum ending ending);
