/* memory_store.h - a ledger that lasts as long as the process, for `replay`. */
#pragma once

#include "model/tracker_store.h"

struct ledger memory_ledger_create(void);
void memory_ledger_destroy(const struct ledger *ledger);
