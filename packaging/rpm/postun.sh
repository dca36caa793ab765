# shellcheck shell=sh
# An upgrade restarts what is running. Removal keeps the state and its user.
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
    if [ "$1" -ge 1 ]; then
        systemctl try-restart jobherald.service jobherald-capture.service || true
    fi
fi
