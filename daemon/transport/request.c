#include "transport/request.h"

void request_free(struct request *request)
{
    free(request->url);
    free(request->body);
    strings_free(&request->headers);
    *request = (struct request){0};
}
