#include "daemon/deliver/test_message.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"

/* Releases `request`. */
static struct response ask(const struct destination_settings *destination, struct request request)
{
    atomic_bool unwanted = false;
    struct response response =
        destination_type_of(destination)->transport->send(&request, destination, &unwanted);

    request_free(&request);
    return response;
}

struct answer test_message_send(const struct destination_settings *destination,
                                struct event_text text, struct person person)
{
    const struct destination_type *type = destination_type_of(destination);
    struct label occasion = label_printf("%" PRId64 " %ld", clock_wall_ms(), (long)getpid());
    struct event event = event_of_subject(EVENT_TEST, NULL, destination->name, occasion.text);

    event.observed_at = time(NULL);
    event.text = text;

    struct request request = type->render(&(struct post){
        .destination = destination,
        .id = hash128_hex(&event.id).text,
        .events = &(struct event_list){(struct event *[]){&event}, 1},
        .people = &person,
        .people_count = person.id != NULL,
        .now = event.observed_at,
    });
    struct response response = ask(destination, request);
    struct answer answer = type->judge(destination, &response, time(NULL));

    strings_free(&response.texts);
    return answer;
}

struct answer test_message_look_up(const struct destination_settings *destination,
                                   const char *email, struct label *id)
{
    const struct addressing *addressing = destination_type_of(destination)->addressing;
    struct response response = ask(destination, addressing->lookup_request(destination, email));
    struct answer answer = addressing->judge_lookup(destination, &response, time(NULL), id);

    strings_free(&response.texts);
    return answer;
}
