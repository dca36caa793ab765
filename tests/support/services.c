#include "support/services.h"

#define TOKEN_KEY "token_file = receiver.token\n"

const struct service services[] = {
    [RECEIVER_SLACK] = {"slack", "/services/T0000000000/B0000000000/" RECEIVER_URL_SECRET,
                        rules_slack},
    /* Over 300 characters with its host, as real ones can be. */
    [RECEIVER_TEAMS] = {"teams",
                        "/powerautomate/automations/direct/cu/20/workflows/"
                        "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
                        "0123456789abcdef0123456789abcdef/triggers/manual/paths/invoke"
                        "?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0"
                        "&sig=" RECEIVER_URL_SECRET "-x_0123456789abcdef01234567",
                        rules_teams},
    [RECEIVER_WEBHOOK] = {"webhook", "/hooks/jobs?key=" RECEIVER_URL_SECRET, rules_webhook},
    [RECEIVER_SLACK_API] = {"slack_dm", "/api/", rules_slack_api, "*", TOKEN_KEY},
    [RECEIVER_NTFY] = {"ntfy", "/push/" RECEIVER_URL_SECRET, rules_ntfy, "/*", TOKEN_KEY},
    [RECEIVER_MATTERMOST] = {"mattermost", "/hooks/" RECEIVER_URL_SECRET, rules_mattermost},
    [RECEIVER_DISCORD] = {"discord", "/api/webhooks/1/" RECEIVER_URL_SECRET "?thread_id=7",
                          rules_discord,
                          "/api/webhooks/1/" RECEIVER_URL_SECRET "[?]thread_id=7&wait=true"},
    [RECEIVER_TELEGRAM] = {"telegram", "/", rules_telegram, "/bot" RECEIVER_TOKEN "/sendMessage",
                           TOKEN_KEY "room = -1001\n"},
    [RECEIVER_MATRIX] = {"matrix", "", rules_matrix,
                         "/_matrix/client/v3/rooms/%21a%3Aexample.org/send/m.room.message/?*",
                         TOKEN_KEY "room = !a:example.org\n"},
    [RECEIVER_GOOGLE_CHAT] = {"google_chat",
                              "/v1/spaces/A/messages?key=k&token=" RECEIVER_URL_SECRET,
                              rules_google_chat,
                              "/v1/spaces/A/messages[?]key=k&token=" RECEIVER_URL_SECRET
                              "&requestId=?*"},
};
