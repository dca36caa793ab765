# awk -f changelog.awk CHANGELOG.md
#
# Prints the released versions in the format of a Debian changelog. A release's heading is
# "## VERSION (YYYY-MM-DD)". Any other heading of that level, such as "Unreleased", is left out.

function end_release(    command, date) {
    if (day == "")
        return
    command = "LC_ALL=C date --utc --rfc-email --date=" day
    command | getline date
    close(command)
    printf "\n -- the jobherald authors <jobherald@example.org>  %s\n", date
    day = ""
    separator = "\n"
}

/^## / {
    end_release()
    if ($3 ~ /^\([0-9-]+\)$/) {
        day = substr($3, 2, length($3) - 2)
        printf "%sjobherald (%s) unstable; urgency=medium\n", separator, $2
    }
    next
}

day == "" || /^ *```/ {
    next
}

NF == 0 {
    is_after_gap = 1
    next
}

{
    sub(/^- /, "* ")
    if (sub(/^###+ /, ""))
        $0 = "[ " $0 " ]"
    printf "%s  %s\n", is_after_gap ? "\n" : "", $0
    is_after_gap = 0
}

END {
    end_release()
}
