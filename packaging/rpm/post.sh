# shellcheck shell=sh
systemd-sysusers jobherald.conf
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
fi
