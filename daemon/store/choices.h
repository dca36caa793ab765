/* choices.h - what each owner has asked for, and the jobs whose ends they await. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/owner_choice.h"
#include "daemon/store/store.h"

/* `texts` takes over the result's text. */
struct owner_choice choices_load(struct store *store, const char *login, struct strings *texts);
void choices_save(struct store *store, const char *login, const struct owner_choice *choice);

/* `label` is "242645", "49_1" or "52+1". */
void awaited_add(struct store *store, const char *login, const char *label, int64_t now);
/* Removes the label. Returns false if the owner did not await it. */
bool awaited_take(struct store *store, const char *login, const char *label);
struct strings awaited_labels(struct store *store, const char *login);
