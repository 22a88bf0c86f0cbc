# shellcheck shell=bash disable=SC2154 # The variables are those of check.sh and jobs.sh.
# The runbook. Only its edits of the inventory are made in other words.

as_bob() {
    HOME=$work/bob "$@"
}

pids() {
    guest pidof snschedd gnaggd cnagent
}

sed -i 's/^    admins: .*/&\n    users: [bob]/' inventory.yaml
follow runbook "Add a user"
as_bob follow runbook "Add a user" 2
eventually has_room
expect "what Bob's job can reach, of Ada's and the daemons'" "$(as_bob ogive run --cpu 100m -- sh -c "
    for file in /etc/hostname $survivor_folder/note /proc/$survivor_pid/environ /etc/ogive/*.key \
        /var/lib/ogive/cnagent/state.db /var/lib/ogive/snschedd/state.db; do
        [ -z \"\$(cat \$file 2>/dev/null | head -c 1)\" ] || echo \$file
    done; kill -0 $survivor_pid 2>/dev/null && echo signals; id -un" | xargs)" '^/etc/hostname ogive-bob$'
expect "the file that it could not read" "$(guest cat "$survivor_folder/note")" '^secret$'

follow runbook "Back up"

cp "$work"/newer/*.deb ~/ogive/build/deb/
rm ~/ogive/build/deb/*-1_*.deb
before=$(pids)
follow runbook "Upgrade"
expect "packages" "$(guest "dpkg-query -W -f '\${Version} ' 'ogive*'")" "^($version-2 ){4}\$"
expect "daemons that were not restarted" "$(printf '%s\n' "$before $(pids)" | xargs -n 1 | sort | uniq -d | wc -l)" '^0$'
survivor_lives "the job after the upgrade"
guest touch /run/release-job
expect "its end" "$(ogive wait "$survivor" >&2 || echo "status $?,") $(ogive logs "$survivor" | tail -n 1)" \
    "^status 42, still $survivor_pid\$"

# The partner is a scheduler and a gateway on this side, which dial in.
start_partner() {
    mkdir "$work/partner"
    cat >"$work/partner/inventory.yaml" <<INVENTORY
sites: {name: x, schedulers: head.partner.example, gateways: head.partner.example, users: xavier}
peers: {sites: a, ca: $PWD/ogive-files/ca/ca.crt, schedulers: head1.example.org}
snschedd: {listen: 127.0.0.2, state_dir: state, announcement_log: announcements.log}
gnaggd: {listen: 127.0.0.2, announcement_log: announcements.log}
INVENTORY
    ogive init "$work/partner/inventory.yaml" --dir "$work/partner/files"
    cp "$work/partner/files/ca/ca.crt" partner-ca.crt
    cp "$work/partner/files/ca/ca.crl" partner-ca.crl
    for daemon in snschedd gnaggd; do
        "$daemon" --config "$work/partner/files/machines/head.partner.example/$daemon.yaml" 2>"$logs/partner-$daemon.log" 3>&- &
        helpers+=($!)
    done
}

as_xavier() {
    OGIVE_CONFIG=$work/partner/files/people/xavier@x/client.yaml "$@"
}

start_partner
block runbook "Peer with another organisation" yaml >>inventory.yaml
printf 'gnaggd:\n  quotas: [{who: x, cpu: 1}]\n' >>inventory.yaml
follow runbook "Peer with another organisation"
eventually as_xavier ogive lease --cpu 100m --id visit
expect "the partner's lease" "$(ogive leases)" 'xavier@x +a +n001'
as_xavier ogive release visit
expect "the partner's job" "$(as_xavier ogive run --cpu 100m -- true 2>&1 || echo "status $?")" \
    'not open to your site.*status 125'

serial() {
    guest openssl x509 -noout -serial -in /etc/ogive/cnagent.crt
}

before=$(pids) old_serial=$(serial)
follow runbook "Renew certificates"
[ "$(serial)" != "$old_serial" ] || fail "the agent has its old certificate"
expect "the same daemons" "$(pids)" "^$before\$"

follow runbook "Revoke a person or a machine" 2
eventually host_is '.state == "up"'
expect "the host's certificates" "$(ogive pki list --dir ogive-files/ca | awk '$3 == "n001" { print $4 }' | xargs)" \
    '^revoked revoked valid$'

follow runbook "Restore"
eventually host_is '.closed == "damaged_state"'
expect "the restored host" "$(ogive lease --cpu 100m --json | jq -c .reasons)" '"damaged_state":1'
follow runbook "Restore" 2
eventually has_room

follow runbook "Forget a host"
for id in $(ogive leases --json | jq -r '.leases[].id'); do
    ogive release "$id"
done
follow runbook "Forget a host" 2
expect "hosts" "$(ogive hosts --json | jq -c .hosts)" '^\[\]$'
expect "the purge" "$(grep Keeping "$logs/commands.log" | xargs) $(guest ls /var/lib/ogive/cnagent | xargs)" \
    'Keeping /var/lib/ogive/cnagent;.* state.db'

sed -i '/users: \[bob\]/d; /- n001$/d' inventory.yaml
follow runbook "Revoke a person or a machine"
expect "Bob" "$(as_bob ogive hosts 2>&1 || true)" 'our certificate is revoked'

guest 'rm -r /etc/ogive/cnagent.* /var/lib/ogive/cnagent'
sed -i 's/^    hosts:$/&\n      - n101/' inventory.yaml
follow runbook "Add a host"
eventually host_is '.host == "n101" and .state == "up"'
say "n101 is up"
