/* secret.h - values that name a file to read now. Each function reports its own problems.
 * The caller frees the results. They are NULL after a problem, or when files stay unread. */
#pragma once

#include "daemon/settings/value.h"

/* The file's one value, decoded and trimmed. */
char *secret_read(const struct setting_value *value);
char *secret_read_token(const struct setting_value *value);
char *secret_read_password(const struct setting_value *value);
void secret_read_signing_key(const struct setting_value *value,
                             struct destination_settings *destination);

/* The file's path, which is returned unchecked when files stay unread. */
char *secret_find_ca_file(const struct setting_value *value);
