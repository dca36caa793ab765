/* Any bytes as a settings file: they load, or each problem is named with its file. */
#include <assert.h>

#include "../unit/daemon/settings/settings_text.h"
#include "daemon/destination/type.h"
#include "daemon/settings/load.h"
#include "daemon/settings/validate.h"

#define NAME "fuzz.ini"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_lines(const struct strings *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        assert(span_starts(span_of(lines->items[i]), NAME ":"));
        assert(!strchr(lines->items[i], '\n'));
    }
}

static void load(struct span bytes, enum settings_scope scope)
{
    struct settings_report report = {0};
    struct settings *settings = settings_parse(NAME, bytes, scope, destination_types, &report);

    assert((settings == NULL) == (report.errors.count > 0));
    check_lines(&report.errors);
    check_lines(&report.warnings);
    settings_destroy(settings);
    settings_report_free(&report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = {(const char *)data, (const char *)data + size};

    /* Never SETTINGS_FULL, which would open the files that the input names. */
    load(bytes, SETTINGS_NO_SECRETS);
    load(bytes, SETTINGS_DAEMON_ONLY);
    return 0;
}
