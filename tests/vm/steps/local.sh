# shellcheck shell=bash disable=SC2154 # The variables are those of check.sh.
# The units as `make install` leaves them, and then the packages alone, for someone who is not root.

guest 'dpkg --purge ogive ogive-cnagent ogive-gnaggd ogive-snschedd && userdel gnaggd && userdel snschedd &&
    chown -R root: /etc/ogive && rm -r /var/log/ogive'
PREFIX=/usr/local DESTDIR=$work/installed "$tree/scripts/install.sh" install
tar -C "$work/installed" -c . | guest tar -C / -x --no-overwrite-dir
say "docs/operator/install.md: Without packages"
block install "Without packages" sh | grep -v 'make install' | ssh head1.example.org bash -e
eventually has_room
expect "a job, from make install" "$(ogive run --cpu 100m -- hostname) $(guest ps -o args= -C cnagent)" \
    '^vm /usr/local/bin/cnagent$'
guest 'systemctl disable --now cnagent gnaggd snschedd && rm -r /etc/ogive'
(cd "$work/installed" && find . -type f) | guest 'cd / && xargs rm'

guest 'dpkg --install /var/cache/ogive/*-2_*.deb'
expect "units without a config" "$(guest 'systemctl is-enabled cnagent gnaggd snschedd;
    systemctl start cnagent gnaggd snschedd; systemctl is-active cnagent gnaggd snschedd' | xargs)" \
    '^(enabled ){3}(inactive ?){3}$'
expect "ogive up && ogive run, as ops" "$(ssh head1.example.org 'ogive up >&2 && ogive run --cpu 100m -- hostname && id -un;
    ogive down >&2' | xargs)" '^vm ops$'
