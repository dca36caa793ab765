/* stdout.h - writes to stdout without ever blocking the loop, as a full pipe would. */
#pragma once

#include "transport/http.h"

struct printer;

/* Like sender_start: `done` gets status 200 once all of `text`, which is copied, is written. */
struct printer *printer_start(struct ev_loop *loop, const char *text, response_f *done,
                              void *context);
void printer_cancel(struct printer *printer);
