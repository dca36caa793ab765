/* webhook.h - the signature of Standard Webhooks. */
#pragma once

#include "daemon/settings/settings.h"

/* "webhook-signature: v1,...". The caller frees it. */
char *webhook_signature_header(const struct destination_settings *destination, const char *id,
                               int64_t now, const char *body);
