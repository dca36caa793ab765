# shellcheck shell=sh
# The argument counts the versions that will be left: none means removal.
if [ "$1" -eq 0 ]; then
    systemctl disable --now jobherald.service jobherald-capture.service || true
    # Settings that differ from a new installation's stay, for the next one.
    if cmp -s /usr/share/jobherald/capture.ini /etc/jobherald/capture.ini; then
        rm /etc/jobherald/capture.ini
    fi
fi
