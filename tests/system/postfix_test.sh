#!/usr/bin/env bash
# Real Postfix: an owner's mail is read back from the mailbox, an unknown owner goes to the fallback
# and is tried once, a deferred one delays no other, and a refused relay is named. It wants a full name in
# the greeting, and offers GSSAPI beside a login by password.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

need_root
need_commands postfix postconf saslpasswd2 openssl
need_namespaces --uts
port=$(free_port)
etc=$WORK/etc

chmod 755 "$WORK"
mkdir "$WORK"/{etc,spool,data,mail,captures}
chown postfix "$WORK/data"
chown nobody "$WORK/mail"
cat >"$etc/main.cf" <<END
compatibility_level = 3.6
queue_directory = $WORK/spool
data_directory = $WORK/data
maillog_file = $WORK/data/log
maillog_file_prefixes = $WORK
myhostname = mail.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mydestination =
alias_maps =
default_transport = error
relay_transport = error
smtpd_peername_lookup = no
smtpd_helo_restrictions = reject_non_fqdn_helo_hostname
smtpd_relay_restrictions = reject_unauth_destination
smtpd_recipient_restrictions = check_recipient_access inline:{ {busy@example.org = 451 4.2.0 Busy} }
virtual_mailbox_domains = example.org
virtual_mailbox_base = $WORK/mail
virtual_mailbox_maps = inline:{usrone001@example.org=owner/, ops@example.org=ops/, busy@example.org=busy/}
virtual_uid_maps = static:$(id -u nobody)
virtual_gid_maps = static:$(id -g nobody)
END
mkdir "$etc/sasl"
printf '%s\n' "pwcheck_method: auxprop" "auxprop_plugin: sasldb" "sasldb_path: $WORK/data/logins" \
    "mech_list: GSSAPI LOGIN" >"$etc/sasl/smtpd.conf"
echo secret | tee "$WORK/password" | saslpasswd2 -p -c -f "$WORK/data/logins" -u example.org hpc
chmod 600 "$WORK/password"
chown postfix "$WORK/data/logins"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=mail \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$etc/key.pem" -out "$etc/ca.pem" 2>/dev/null
postconf -c "$etc" smtpd_tls_security_level=may "smtpd_tls_chain_files=$etc/key.pem,$etc/ca.pem" \
    smtpd_sasl_auth_enable=yes "cyrus_sasl_config_path=$etc/sasl" \
    'smtpd_sender_login_maps=inline:{hpc@example.org=hpc@example.org}' \
    smtpd_sender_restrictions=reject_authenticated_sender_login_mismatch
cp /etc/postfix/master.cf.proto "$etc/master.cf"
postconf -c "$etc" -F '*/*/chroot=n'
postconf -c "$etc" -MX smtp/inet smtp/unix relay/unix
postconf -c "$etc" -M "127.0.0.1:$port/inet=127.0.0.1:$port inet n - n - - smtpd"
at_exit postfix -c "$etc" stop
postfix -c "$etc" start

# destination NAME KEY...
destination() {
    printf '%s\n' "[destination $1]" "type = email" "url = smtp://127.0.0.1:$port" \
        "from = HPC <hpc@example.org>" "${@:2}"
}

# fail_job JOB_ID OWNER
fail_job() {
    sed -e "s/242645/$1/g" -e "s/UserId=usrone001/UserId=$2/" \
        "$SOURCE_DIR/tests/captures/site/242645.txt" >"$WORK/captures/$1.tmp"
    mv "$WORK/captures/$1".{tmp,txt}
}

# has_mail MAILBOX JOB_ID
has_mail() {
    grep -qrsF "Subject: FAILED: lm-finetune ($2)" "$WORK/mail/$1/new"
}

{
    printf '%s\n' "[daemon]" "state_dir = state" "[watch main]" "directory = captures" \
        "backfill = all"
    destination owners "email = {user}@example.org" "fallback = ops" "retry_max = 1s"
    destination ops "to = ops@example.org"
    destination outside "to = someone@elsewhere.example"
    printf '%s\n' "[route all]" "to = owners"
} >"$WORK/jobherald.ini"

fail_job 901 busy
start daemon "$JOBHERALD" run -c "$WORK/jobherald.ini"
wait_until "a deferral" grep -qF "SMTP 451 4.2.0" "$WORK/daemon.log"

note "Another owner is not delayed"
fail_job 902 usrone001
wait_until "the owner's mail" has_mail owner 902
mail=$(sed 's/=$//' "$WORK"/mail/owner/new/* | tr -d '\n')
assert_contains "the text" "Content-Type: text/plain; charset=utf-8" "$mail"
assert_contains "the HTML" "Content-Type: text/html; charset=utf-8" "$mail"
assert_contains "the log" "Log: /home/usrone001/thesis/lm/slurm-902.out" "$mail"
assert_contains "our id, which Postfix kept" "Message-ID: <msg_" "$mail"

note "An unknown owner"
fail_job 903 gone
wait_until "the fallback's mail" has_mail ops 903
fail_job 904 gone
wait_until "the fallback's second mail" has_mail ops 904
assert_equal "tries of the unknown address" 1 "$(grep -c 'reject: RCPT.*gone@' "$WORK/data/log")"

note "The deferral ends"
postconf -c "$etc" -X smtpd_recipient_restrictions
postfix -c "$etc" reload
wait_until "the deferred mail" has_mail busy 901

note "A relay"
output=$("$JOBHERALD" test -c "$WORK/jobherald.ini" outside) && fail "Postfix relayed"
assert_contains "the answer" "SMTP 554 5.7.1" "$output"
assert_contains "the remedy" "does not relay" "$output"

note "A login, where GSSAPI is offered too"
assert_contains "the offer" "AUTH GSSAPI LOGIN" \
    "$(printf 'EHLO a.example.org\r\nQUIT\r\n' | openssl s_client -quiet -starttls smtp -connect "127.0.0.1:$port" 2>&1)"
{
    printf '%s\n' "[watch main]" "directory = captures"
    destination login "to = ops@example.org" "username = hpc@example.org" "password_file = password" "ca_file = etc/ca.pem"
} >"$WORK/login.ini"
assert "the mail" "$JOBHERALD" test -c "$WORK/login.ini"
wait_until "the login in the log" grep -qF "sasl_method=LOGIN" "$WORK/data/log"
sed 's/<hpc@/<boss@/' "$WORK/login.ini" >"$WORK/boss.ini"
output=$("$JOBHERALD" test -c "$WORK/boss.ini") && fail "the login sent as another"
assert_contains "the remedy" "not allowed to send as from" "$output"

note "The greeting"
for names in "localhost example.org" "login1.example.net login1.example.net"; do
    # shellcheck disable=SC2016 # the inner shell's arguments
    unshare --uts sh -c 'hostname "$1" && "$2" test -c "$3"' - "${names% *}" "$JOBHERALD" "$WORK/login.ini"
    wait_until "a mail from ${names#* }" grep -qrF "Received: from ${names#* } " "$WORK/mail/ops/new"
done
