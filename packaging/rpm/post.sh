# shellcheck shell=sh
systemd-sysusers jobherald.conf
if [ "$1" -ge 2 ]; then
    /usr/share/jobherald/make-capture-ini upgrade
else
    /usr/share/jobherald/make-capture-ini new
fi
if [ -d /run/systemd/system ]; then
    # In an upgrade, the package that is being replaced restarts the units, after this script.
    # The drop-in makes systemd refuse that, until posttrans.sh removes it.
    for unit in jobherald-capture jobherald; do
        if [ "$1" -ge 2 ] && ! /usr/share/jobherald/may-restart $unit; then
            mkdir -p /run/systemd/system/$unit.service.d
            printf '[Unit]\nRefuseManualStop=yes\n' >/run/systemd/system/$unit.service.d/upgrade.conf
        fi
    done
    systemctl daemon-reload || true
fi
