/* Matrix's client API, without encryption. A post's id is its transaction id, so the server drops a
 * repeat. */
#include "common/base/json.h"
#include "daemon/destination/http_service.h"
#include "daemon/destination/markup.h"
#include "daemon/settings/url.h"

enum {
    MAX_TEXT_BYTES = 14000 /* twice, and doubled by JSON's escapes, within an event's 65,536 */
};

static const struct markup html = {ESCAPE_HTML,
                                   LINK_HTML,
                                   .bold = {"<b>", "</b>"},
                                   .code = {"<code>", "</code>"},
                                   .links_any_name = true,
                                   .line_break = "<br>"};

static int check(const struct destination_settings *destination, struct error *err)
{
    if (url_matches(destination->url, "*://matrix.to*"))
        return error_set(err, "the URL must be your homeserver's, and no link to a room");
    if (destination->room[0] != '!')
        return error_set(err, "room takes the room's internal id, which starts with !, and no "
                              "alias; see the room's advanced settings");
    return 0;
}

static char *url_of(const struct post *post)
{
    const char *url = post->destination->url;
    struct span path = url_path(url);
    const char *api = span_find(path, "/_matrix");
    const char *base_end = api ? api : path.end - (span_length(path) > 0 && path.end[-1] == '/');
    char *room = url_encode(post->destination->room);
    /* A changed body needs another id. */
    char *whole =
        xasprintf("%.*s/_matrix/client/v3/rooms/%s/send/m.room.message/%s%s", (int)(base_end - url),
                  url, room, post->id, post->plain ? "-plain" : "");

    free(room);
    return whole;
}

static void set_text(json_t *body, const char *name, const struct markup *markup,
                     const struct message *message, const char *mentions)
{
    char *text =
        markup_message(markup, message, (struct layout){MAX_TEXT_BYTES, .mentions = mentions});

    json_object_set_new(body, name, json_string(text));
    free(text);
}

/* m.mentions is sent even when empty, or servers look for names in the text. */
static json_t *mentioned_ids(const char *mentions)
{
    if (!*mentions)
        return json_object();

    json_t *ids = json_array();

    for (struct span rest = span_of(mentions); rest.start;) {
        struct span id = span_split(&rest, ' ');

        json_array_append_new(ids, json_stringn(id.start, span_length(id)));
    }
    return json_pack("{s:o}", "user_ids", ids);
}

static struct request render(const struct post *post)
{
    struct message message = post_message(post);
    char *mentions = post_mentions(post, "", "");
    char *url = url_of(post);
    json_t *body =
        json_pack("{s:s, s:o}", "msgtype", "m.text", "m.mentions", mentioned_ids(mentions));

    set_text(body, "body", &plain_markup, &message, mentions);
    if (!post->plain) {
        json_set_text(body, "format", "org.matrix.custom.html");
        set_text(body, "formatted_body", &html, &message, mentions);
    }

    struct request request = request_of_json(url, body);

    request.method = "PUT";
    request_authorize(&request, post->destination);
    free(url);
    free(mentions);
    message_free(&message);
    return request;
}

static const struct known_error errors[] = {
    {"M_@(UNKNOWN_TOKEN|MISSING_TOKEN|USER_DEACTIVATED|USER_LOCKED|USER_SUSPENDED)",
     VERDICT_BLOCKED,
     "The server refused the access token. A token copied from a chat program can expire within "
     "minutes. Ask the server's admin for a personal or compatibility token, which lasts, and put "
     "it in token_file."},
    {"M_@(FORBIDDEN|NOT_FOUND)", VERDICT_BLOCKED,
     "The token's user may not write in this room. Check room, and have that user join it."},
    {"M_UNRECOGNIZED", VERDICT_BLOCKED, "Check that the URL is the homeserver's own."},
    {"M_TOO_LARGE", VERDICT_BAD_MESSAGE, "The message is too large for this server."},
    {0},
};

/* The pace is Synapse's default. */
const struct destination_type matrix_type = {
    .rules = {"matrix", GROUPING_CHANNEL, HTTP_KEYS REPORT_KEYS "token_file,room",
              .required = "url,token_file,room", .own_urls = "*/_matrix/client/*", .check = check,
              .url_is_public = true,
              .id_key = {"matrix_id", "@+([a-zA-Z0-9._=/+-]):+([a-zA-Z0-9.:-])",
                         "a Matrix id such as @alice:example.org"}},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000, .burst = 10, .refill_ms = 5000},
    .transport = &http_transport,
    .addressing = &(const struct addressing){.find = owner_listed_id},
    .render = render,
    .judge = http_judge_json,
    .success_member = "event_id",
    .errors = errors,
};
