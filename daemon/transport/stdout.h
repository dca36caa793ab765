/* stdout.h - writes to stdout without ever blocking the loop, as a full pipe would. */
#pragma once

#include "transport/http.h"

struct stdout_write;

/* Like http_start: `done` gets status 200 once all of `text`, which is copied, is written. */
struct stdout_write *stdout_start(struct ev_loop *loop, const char *text, response_f *done,
                                  void *context);
void stdout_cancel(struct stdout_write *writing);
