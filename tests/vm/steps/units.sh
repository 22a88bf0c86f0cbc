# shellcheck shell=bash
# What systemd makes of the units.

property() {
    guest systemctl show --value -p "$2" "$1"
}

for daemon in snschedd gnaggd cnagent; do
    expect "$daemon" "$(guest "systemctl is-active $daemon; ps -o user= -C $daemon;
        grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/\$(pidof $daemon)/status" | xargs)" \
        "^active ${daemon/cnagent/root} CapEff: 0+ NoNewPrivs: 1 Seccomp: 2\$"
done
expect "systemd-analyze verify" "$(guest systemd-analyze verify --man=no cnagent.service gnaggd.service snschedd.service \
    ogive.slice 2>&1 && echo clean)" '^clean$'
expect "the sandboxed probe sees" "$(ogive hosts --json | jq -r '.hosts[0] |
    "\(.cpu_total) CPUs, \(.mem_total / 1048576 | floor) MiB, \(.disk_free / 1048576 | floor) MiB of disk free"')" \
    '^2 CPUs, 19[0-9]{2} MiB, [1-9][0-9]+ MiB of disk free'
expect "the journal" "$(guest journalctl -u gnaggd -o json | jq -r '"\(.PRIORITY) \(.MESSAGE)"' | grep starts)" \
    '^6 gateway a/head1 starts'

guest 'cp -p /etc/ogive/gnaggd.yaml /root/ && echo "polcy: pack" >>/etc/ogive/gnaggd.yaml'
expect "a reload with a bad config" "$(guest 'systemctl reload gnaggd || echo fails; systemctl is-active gnaggd;
    journalctl --sync; journalctl -u gnaggd -p err -o cat' | xargs -0)" "^fails.active.*unknown key 'polcy'"
guest 'mv /root/gnaggd.yaml /etc/ogive/'

guest logrotate --force /etc/logrotate.d/ogive-snschedd
eventually guest test -s /var/log/ogive/snschedd-announcements.log
expect "logrotate" "$(guest 'cd /var/log/ogive && stat -c "%U %n" snschedd-announcements*' | xargs)" \
    '^snschedd snschedd-announcements.log snschedd snschedd-announcements.log.1$'

has_restarted() {
    [ "$(property "$1" NRestarts)" != 0 ] && guest systemctl is-active "$1"
}

# All three have been up for longer than the watchdog's time by the end of this.
guest systemctl kill --signal=STOP gnaggd
eventually has_restarted gnaggd
expect "a frozen gateway" "$(guest journalctl -u gnaggd -o cat)" 'Watchdog timeout'
expect "restarts of the two others" "$(property snschedd NRestarts) $(property cnagent NRestarts)" '^0 0$'
eventually host_is '.state == "up"'
