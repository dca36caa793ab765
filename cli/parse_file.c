#include "cli/parse_file.h"

#include <errno.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 128 * 1024
};

int parse_file(int fd, int64_t size, struct stream *stream, struct parser_sink sink,
               piece_f *piece_cb)
{
    int64_t total = 0;

    stream_begin(stream, sink, STREAM_START);
    for (bool more = true; more;) {
        ssize_t length =
            TEMP_FAILURE_RETRY(read(fd, stream_reserve(stream, PIECE_BYTES), PIECE_BYTES));

        if (length < 0)
            return -1;
        total += length;
        more = length > 0 && piece_cb(sink.context, (size_t)length) && total != size;
        stream_push(stream, (size_t)length, more ? ENDING_MORE : ENDING_SETTLED);
    }
    return 0;
}
