/* destination.h - the rules between the keys of a [destination], and between destinations. */
#pragma once

#include "daemon/settings/problems.h"

/* The type that the section names, in the form that its keys choose; or NULL. */
const struct type_rules *destination_find_type(const struct draft *draft, type_list types);

/* Notes that the problems from number `first` on are about the contents of one of the destination's
 * files. */
void destination_note_problems(struct problems *problems, size_t first,
                               struct destination_settings *destination);
/* Call once the section's keys are stored. Checks them together, and fills in what follows from
 * them. */
void destination_finish(const struct draft *draft, type_list types,
                        struct destination_settings *destination);
/* Call these two, in turn, for all destinations, once every section is built. */
void destination_link(const struct settings *settings, const struct draft *draft,
                      struct destination_settings *destination);
void destination_check_fallbacks(const struct settings *settings, const struct draft *draft,
                                 const struct destination_settings *destination);

/* Replaces `name` with the destination's own spelling. An unknown name is reported, and gives NULL.
 */
const struct destination_settings *destination_resolve(const struct settings *settings,
                                                       struct place place, char **name);
/* The same for each name of a `to`. A name with placeholders stays as it is, and draws a warning if
 * it fits no destination. */
void destination_resolve_all(const struct settings *settings, struct place place,
                             struct strings *names);
