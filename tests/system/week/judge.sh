# shellcheck shell=bash
# The checks that a row of the test `week` may name, and the verdicts and scores that follow.
# A PATTERN is a Perl expression for one line. Mail is read as "Subject: ..." and its plain text.

# later COMMAND... keeps it for the row's verdict.
later() {
    echo "${*@Q}" >>"$WORK/rows/$ROW.checks"
}

# says PATTERN...: each is in some mail.
says() {
    local pattern
    for pattern; do later check_says "$pattern"; done
}

# why_says TEXT: it is in what `jobherald why` prints for the owner, which quotes the log.
why_says() { later check_why_says "$JOB" "$1"; }

# never_says PATTERN: it is in no mail, in either case.
never_says() { later check_never_says "$1"; }

# ends_with_subject PATTERN: it is in the subject of the last mail.
ends_with_subject() { later check_last_subject "$1"; }

# mails_at_most COUNT
mails_at_most() { later check_mails_at_most "$1"; }

says_nothing() { mails_at_most 0; }

# raises EVENTS COUNT: the daemon raised just so many, whether or not an owner is sent them.
raises() { later check_raises "$1" "$2"; }

# Each of these prints what is wrong, or nothing. MAIL is the file with the owner's mail.

check_says() {
    grep -qP -- "$1" "$MAIL" || echo "it does not say /$1/"
}

check_why_says() {
    [[ $(as_owner jobherald why "$1" 2>&1) == *"$2"* ]] || echo "why does not say \"$2\""
}

check_never_says() {
    local status=0
    grep -qiP -- "$1" "$MAIL" || status=$?
    ((status == 1)) || echo "it says /$1/"
}

check_last_subject() {
    grep '^Subject: ' "$MAIL" | tail -n 1 | grep -qP -- "$1" || echo "its last subject lacks /$1/"
}

check_mails_at_most() {
    local count
    count=$(awk '/^Subject: / { count++ } END { print count + 0 }' "$MAIL")
    ((count <= $1)) || echo "mails: $count, and not $1"
}

check_raises() {
    local count
    count=$(inside jobherald history --json --user "$LOGIN" --events "$1" | wc -l)
    ((count == $2)) || echo "events $1: $count, and not $2"
}

# print_transcript ROW FAULTS prints what a person needs to judge the row: its mail, and a log's end.
print_transcript() {
    local logs=("$(outside "/home/$LOGIN")"/slurm-*.out)

    printf '==== %s: %s\n%s\n\n%s\n\n' "$1" "${TITLE[$1]}" "$2" "$(<"$MAIL")"
    [[ ! -e ${logs[0]} ]] || tr '\r' '\n' <"${logs[0]}" | tail -n 12 | awk '{ print "log> " $0 }'
}

# Prints a line for each row and the two scores, and fails if a row is not as it is marked.
judge_rows() {
    local name faults verdict surprises=() transcript=$BUILD_DIR/week.txt
    local -A all=([wrong]=0 [healthy]=0) met=([wrong]=0 [healthy]=0)

    : >"$transcript"
    mkdir "$WORK/mail"
    python3 "$WEEK/read_mail.py" "$(outside /srv/mail)" "$WORK/mail"
    for name in "${ROWS[@]}"; do
        LOGIN=${OWNER[$name]} MAIL=$WORK/mail/${OWNER[$name]}
        touch "$MAIL"
        assert "the row $name has a check" test -s "$WORK/rows/$name.checks"
        # shellcheck source=/dev/null
        faults=$(source "$WORK/rows/$name.checks")

        verdict="not met"
        all[${KIND[$name]}]=$((all[${KIND[$name]}] + 1))
        if [[ -z $faults ]]; then
            verdict=met
            met[${KIND[$name]}]=$((met[${KIND[$name]}] + 1))
        fi
        report "$(printf '%-7s  %-7s  %-20s  %s' "$verdict" "${KIND[$name]}" "$name" "${TITLE[$name]}")"
        print_transcript "$name" "${faults:-met}" >>"$transcript"

        case ${MARK[$name]}:$verdict in
        "required:not met") surprises+=("$name is required, but ${faults//$'\n'/; }"$'\n'"$(<"$MAIL")") ;;
        unmet:met) surprises+=("$name is met now, so mark it required") ;;
        esac
    done

    report "Work that went wrong, whose message was enough: ${met[wrong]} of ${all[wrong]}"
    report "Healthy work that drew an alert: $((all[healthy] - met[healthy])) of ${all[healthy]}"
    report "The mail and the logs are in $transcript"
    ((${#surprises[@]} == 0)) || fail "$(printf '\n%s\n' "${surprises[@]}")"
}
