/* no_capture.h - says what a file is, when it is no capture. */
#pragma once

#include "common/base/span.h"

/* The cause, from the file's first bytes, as a static string. */
const char *no_capture_cause(struct span head);
