# shellcheck shell=bash
# The deployment guide, cut down to the machines that one guest can play.

cd ~/ogive || exit
follow deployment "2. Make a folder for the cluster"
block deployment "3. Write the inventory" yaml | sed 's/, head2//; s/n\[001-100\]/n001/' >inventory.yaml
printf 'cnagent:\n  probe: {disk: /var/tmp}\n' >>inventory.yaml
follow deployment "4. Roll it out"

has_room() {
    ogive match --cpu "${1:-100m}" --memory 256Mi --config ~/cluster/ogive-files/people/ada@a/client.yaml
}

host_is() {
    ogive hosts --json | jq -e ".hosts[0] | $1"
}

# Under emulation, installing took all of the host's CPU.
eventually has_room
follow deployment "5. Use it"
expect "a job's output" "$(ogive run --cpu 100m -- hostname)" '^vm$'
