# shellcheck shell=bash disable=SC2154 # The variables are those of check.sh.
# The .rpm files, in place of the .deb files. Debian's rpm knows of no installed library, so dependencies are not checked.

rpm_in_guest() {
    guest rpm --force-debian --nodeps "$@"
}

units() {
    guest 'systemctl is-enabled cnagent gnaggd snschedd; systemctl is-active cnagent gnaggd snschedd' 2>/dev/null | xargs || true
}

for release in 1 2; do
    "$tree/scripts/rpm.sh" "$work/rpm/$release" "$version-$release"
done
tar -C "$work" -c rpm | guest tar -C /root -x
guest 'dpkg --purge ogive ogive-cnagent ogive-gnaggd ogive-snschedd && userdel gnaggd && userdel snschedd'

rpm_in_guest --install '/root/rpm/1/*.rpm'
expect "the units, from RPMs" "$(units)" '^(enabled ){3}(active ?){3}$'
eventually has_room
expect "a job" "$(ogive run --cpu 100m -- hostname)" '^vm$'

before=$(guest pidof snschedd gnaggd cnagent)
guest systemctl disable gnaggd
rpm_in_guest --upgrade '/root/rpm/2/*.rpm'
expect "the units after an upgrade" "$(units)" '^enabled disabled enabled (active ?){3}$'
expect "daemons that it did not restart" \
    "$(echo "$before $(guest pidof snschedd gnaggd cnagent)" | xargs -n 1 | sort | uniq -d | wc -l)" '^0$'

rpm_in_guest --erase ogive ogive-cnagent ogive-gnaggd ogive-snschedd
expect "what is left after their removal" "$(guest 'pidof snschedd gnaggd cnagent; ls -d /usr/bin/ogive* /usr/share/{,doc/}ogive* \
    /etc/ogive/cnagent.key 2>/dev/null' | xargs)" '^/etc/ogive/cnagent.key$'
