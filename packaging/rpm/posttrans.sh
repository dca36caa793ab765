# shellcheck shell=sh
# See post.sh.
for unit in jobherald-capture jobherald; do
    if rm /run/systemd/system/$unit.service.d/upgrade.conf 2>/dev/null; then
        systemctl daemon-reload || true
    fi
done
