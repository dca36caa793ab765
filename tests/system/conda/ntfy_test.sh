#!/usr/bin/env bash
# Real ntfy, with an open topic and one that needs a token. What was pushed is read back.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

need_commands ntfy curl jq
server=127.0.0.1:$(free_port)

cd "$WORK"
mkdir captures
touch server.yml
export NTFY_CONFIG_FILE=$WORK/server.yml NTFY_AUTH_FILE=$WORK/auth.db NTFY_AUTH_DEFAULT_ACCESS=read-only
start ntfy ntfy serve --listen-http "$server" --cache-file cache.db
wait_until "ntfy" curl --silent --fail --output /dev/null "http://$server/v1/health"
NTFY_PASSWORD=word ntfy user add --role=admin herald
ntfy access everyone open read-write
ntfy token add herald 2>&1 | grep -o 'tk_[a-z0-9]*' >ntfy.token

# pushed TOPIC FILTER
pushed() {
    curl --silent --fail "http://$server/$1/json?poll=1" |
        jq --slurp --exit-status --raw-output --compact-output "$2"
}

note "One command"
write_failure captures 901
start quick "$JOBHERALD" run captures --ntfy "http://$server/open"
wait_until "the push" pushed open 'length == 1'
stop quick
assert_equal "the alert" "$("$JOBHERALD" replay captures)" "$(pushed open '.[0] | .title + "\n" + .message')"

note "A token, buttons, and the longest text"
{
    printf '%s\n' "[daemon]" "state_dir = state" "[watch main]" "directory = captures"
    printf '%s\n' "[destination phone]" "type = ntfy" "url = http://$server/closed/" "token_file = ntfy.token"
    printf '%s\n' "[destination stranger]" "type = ntfy" "url = http://$server/closed"
    printf '%s\n' "[route all]" "to = phone"
    for n in 1 2 3 4; do
        printf '%s\n' "[link L$n]" "url = https://example.org/$n/{job_id}"
        printf '%s\n' "[advice $n]" "text = $(printf 'x"%.0s' {1..390})x"
    done
} >jobherald.ini
sed -i "s|slurm-901.out|$(printf 'é%.0s' {1..900})|" captures/901.txt
start daemon "$JOBHERALD" run -c jobherald.ini
wait_until "the push" pushed closed 'length == 1'
assert_equal "the buttons" '["L1","L2","L3"]' "$(pushed closed '[.[0].actions[].label]')"
assert_contains "the fourth link" "L4: https://example.org/4/901" "$(pushed closed '.[0].message')"
assert_contains "the end" "Ended 2025-08-25" "$(pushed closed '.[0].message')"

output=$("$JOBHERALD" test -c jobherald.ini stranger) && fail "a stranger could write"
assert_contains "the remedy" "access token" "$output"
