# shellcheck shell=sh
# See post.sh.
if rm /run/systemd/system/jobherald.service.d/upgrade.conf 2>/dev/null; then
    systemctl daemon-reload || true
fi
