/* Any bytes as a request to the socket: it is refused with a reason, or holds only what is allowed.
 */
#include <assert.h>

#include "common/base/units.h"
#include "daemon/control/call.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct control_request request = {0};
    struct error err = {""};
    const char *name;
    json_t *value;

    if (request_parse((struct span){(const char *)data, (const char *)data + size}, &request,
                      &err) < 0) {
        assert(err.text[0] && !request.json);
        return 0;
    }
    assert(size <= REQUEST_MAX_BYTES && request.kind < REQUEST_KIND_COUNT);
    assert((request.operand != NULL) == (request_rules[request.kind].operands > 0));
    json_object_foreach (request.flags, name, value) {
        /* These would choose which files a query reads. */
        assert(!span_in_list(span_of(name), "config,state-dir,socket"));
        assert(name[0] && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz-")]);
        assert(json_is_string(value) || json_is_true(value));
    }
    json_decref(request.json);
    return 0;
}
