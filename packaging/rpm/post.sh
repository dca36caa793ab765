# shellcheck shell=sh
systemd-sysusers jobherald.conf
if [ -d /run/systemd/system ]; then
    # In an upgrade, the package that is being replaced restarts the daemon, after this script.
    # The drop-in makes systemd refuse that, until posttrans.sh removes it.
    if [ "$1" -ge 2 ] && ! /usr/share/jobherald/may-restart; then
        mkdir -p /run/systemd/system/jobherald.service.d
        printf '[Unit]\nRefuseManualStop=yes\n' >/run/systemd/system/jobherald.service.d/upgrade.conf
    fi
    systemctl daemon-reload || true
fi
