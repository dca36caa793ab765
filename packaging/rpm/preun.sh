# shellcheck shell=sh
# The argument counts the versions that will be left: none means removal.
if [ "$1" -eq 0 ]; then
    systemctl disable --now jobherald.service jobherald-capture.service || true
fi
