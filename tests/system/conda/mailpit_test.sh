#!/usr/bin/env bash
# Real Mailpit, with STARTTLS, a login and refusals. It parses each mail, and the result is read back.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

need_commands mailpit openssl curl jq
smtp=127.0.0.1:$(free_port)
web=127.0.0.1:$(free_port)

cd "$WORK"
mkdir captures
openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=mail -keyout key.pem -out ca.pem \
    -addext subjectAltName=IP:127.0.0.1 2>/dev/null
echo "herald:s3cret-word" >logins
echo "s3cret-word" >right.password
echo "other-word" >wrong.password
start mailpit mailpit --smtp "$smtp" --listen "$web" --database mail.db --disable-version-check \
    --smtp-disable-rdns --enable-chaos --smtp-auth-file logins --smtp-tls-cert ca.pem \
    --smtp-tls-key key.pem --smtp-require-starttls

# api PATH [CURL_OPTION...]
api() {
    curl --silent --fail --max-time 20 "${@:2}" "http://$web/api/v1/$1"
}

# refuse CODE PERCENT
refuse() {
    api chaos --request PUT --data "{\"Recipient\": {\"ErrorCode\": $1, \"Probability\": $2}}" >/dev/null
}

has_mails() {
    [[ $(api messages | jq .total) == "$1" ]]
}

# destination NAME KEY...
destination() {
    printf '%s\n' "[destination $1]" "type = email" "url = smtp://$smtp" "retry_max = 1s" \
        "from = Rechenzentrum Köln <hpc@example.org>" "email = {user}@example.org" "${@:2}"
}

# test_fails DESTINATION TEXT
test_fails() {
    local output
    output=$("$JOBHERALD" test -c jobherald.ini --user alice "$1") && fail "$1 passed"
    assert_contains "$1" "$2" "$output"
}

start_receiver hook
{
    printf '%s\n' "[daemon]" "state_dir = state" "[watch main]" "directory = captures" \
        "backfill = all"
    destination mail "username = herald" "password_file = right.password" "ca_file = ca.pem" "fallback = hook"
    destination wrong "username = herald" "password_file = wrong.password" "ca_file = ca.pem"
    destination untrusted "username = herald" "password_file = right.password"
    destination anonymous "ca_file = ca.pem"
    printf '%s\n' "[destination hook]" "type = webhook" "url = $(receiver_url hook)"
    printf '%s\n' "[route all]" "to = mail" "[link Usage]" "url = https://example.org/?a={job_id}&b=1"
} >jobherald.ini
wait_until "Mailpit" has_mails 0

note "Logins and certificates"
test_fails wrong "SMTP 535"
test_fails untrusted "certificate is not trusted"
test_fails anonymous "wants TLS or a login"
assert "nothing was sent" has_mails 0

note "451, and then the mail"
refuse 451 100
sed 's/JobName=lm-finetune/JobName=模型训练-<b>模型训练<\/b>-🚀/' "$SOURCE_DIR/tests/captures/site/242645.txt" >captures/1.txt
start daemon "$JOBHERALD" run -c jobherald.ini
wait_until "a deferral" grep -qF "SMTP 451" daemon.log
refuse 451 0
wait_until "the mail" has_mails 1
mail=$(api message/latest)
subject="FAILED: 模型训练-<b>模型训练</b>-🚀 (242645) exited with code 1 after 37s"
assert_equal "the subject" "$subject" "$(jq --raw-output .Subject <<<"$mail")"
assert_equal "the first line" "$subject" "$(jq --raw-output '.Text | split("\r\n")[0]' <<<"$mail")"
assert_equal "who" "Rechenzentrum Köln,usrone001@example.org,herald" \
    "$(jq --raw-output '[.From.Name, .To[0].Address, .Username] | join(",")' <<<"$mail")"
html=$(jq --raw-output .HTML <<<"$mail")
assert_contains "the name" "&lt;b&gt;模型训练&lt;/b&gt;" "$html"
assert_contains "the link" '<a href="https://example.org/?a=242645&amp;b=1">Usage</a>' "$html"

note "550"
refuse 550 100
write_failure captures 902
wait_until "the fallback" has_received hook '.[0].events[0].job_id == "902"'
assert_equal "the password in the log" 0 "$(grep -c s3cret daemon.log || true)"
