/* judge.h - reads what each recipient accepted, and compares it with the story. It shares no code
 * with the daemon's routing, grouping or rendering. */
#pragma once

#include "unit/message_model/rig.h"

/* One sentence for each thing that is wrong. The caller frees the list. */
struct strings judge(const struct story *story, const struct outcome *outcome);
