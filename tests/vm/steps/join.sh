# shellcheck shell=bash disable=SC2029 # The guest is meant to get the lines that this side was given.
# Joining with one line, in a site that the playbook looks after. The guest forgets that it was a host, and joins as n7.

as_ops() {
    ssh head1.example.org "$@"
}

n7_is() {
    ogive hosts --json | jq -e ".hosts[] | select(.host == \"n7\") | $1"
}

cy_is_refused() {
    ! as_ops ogive hosts
}

roll_out() {
    follow deployment "4. Roll it out"
}

guest 'systemctl disable --now cnagent && rm -r /etc/ogive/cnagent.* /var/lib/ogive/cnagent'
sed -i '/^    hosts:$/d; /^      - n[0-9]*$/d; 1i invitations: true' inventory.yaml
roll_out

eventually ogive invite list
line=$(ogive invite host n7)
expect "a host's line" "$(as_ops sudo "$line")" 'host a/n7.*The unit cnagent is running'
expect "its unit and its key" "$(guest 'systemctl is-enabled cnagent; systemctl is-active cnagent;
    stat -c "%U %a" /etc/ogive/cnagent.key' | xargs)" '^enabled active root 600$'
expect "the same line again" "$(as_ops "$line --dir again" 2>&1 || echo "status $?")" 'status 3$'

expect "a person's line" "$(as_ops "$(ogive invite user cy)")" 'cy@a'
eventually has_room
expect "their job" "$(as_ops "ogive run --cpu 100m -- sh -c 'id -un; cat /proc/self/cgroup'" | xargs)" \
    '^ogive-cy 0::/ogive.slice/ogive-job-'

expect "a gateway's line" "$(as_ops sudo "$(ogive invite gateway g2)" --force)" 'gateway a/g2.*The unit gnaggd is running'
eventually has_room

as_ops 'ogive submit --cpu 100m -- sleep 7777'
eventually guest 'pgrep -fx "sleep 7777"'
ogive revoke user cy
eventually cy_is_refused
expect "what doctor tells them" "$(as_ops ogive doctor || true)" 'revoked'
eventually guest '! pgrep -fx "sleep 7777"'
say "their job has ended"

ogive revoke host n7
eventually n7_is '.state == "suspect"'
expect "the revoked host" "$(guest journalctl -u cnagent -o cat | xargs -0)" 'revoked'

# The playbook puts the inventory's gateway back.
roll_out
guest systemctl restart snschedd gnaggd cnagent
eventually ogive invite list
expect "the person after the playbook and a restart" "$(as_ops ogive hosts 2>&1 || true)" 'revoked'
expect "the host, invited anew" "$(as_ops sudo "$(ogive invite host n7)" --force)" 'The unit cnagent is running'
eventually has_room
expect "a job on it" "$(ogive run --cpu 100m -- hostname)" '^vm$'
as_ops rm -r .config/ogive
