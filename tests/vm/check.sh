#!/bin/bash
# check.sh FOLDER VERSION: follows the deployment guide and the runbook against a virtual machine.
# This machine is the admin's, in namespaces of its own where every name leads to loopback, and so to the guest.
# With VM_KEEP=1 a failure leaves the guest running until you interrupt it.
# VM_STEPS names the files of steps/ to follow the installation with, such as "owner"; by default all.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
tree=$(cd "$here/../.." && pwd)
machines=(head1.example.org n001.example.org n101.example.org)

if [ -z "${VM_INSIDE:-}" ]; then
    "$here/vm.sh" image
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo --preserve-env)
    VM_INSIDE=1 exec "${as_root[@]}" unshare --net --mount "$0" "$@"
fi

logs=$(realpath -m "$1")
version=$2
work=$(mktemp -d)
helpers=()
misses=0

say() {
    printf '[%4ds] %s\n' "$SECONDS" "$*" >&3
}

fail() {
    say "FAILED: $*"
    exit 1
}

# shellcheck disable=SC2029 # The guest is meant to get what this side expanded.
guest() {
    ssh root@head1.example.org "$@"
}

# expect WHAT ACTUAL PATTERN. A run is slow, so it goes on after a miss.
expect() {
    if [[ $2 =~ $3 ]]; then
        say "$1: ${BASH_REMATCH[0]}"
    else
        say "MISSED: $1: '$2' does not match '$3'"
        misses=$((misses + 1))
    fi
}

eventually() {
    local deadline=$((SECONDS + 300))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || fail "gave up waiting for: $*"
        sleep 2
    done
}

# block PAGE HEADING LANGUAGE [N]: the Nth block of that language under a heading of docs/operator/PAGE.md.
block() {
    awk -v heading="## $2" -v fence="\`\`\`$3" -v wanted="${4:-1}" '
        /^## / { here = $0 == heading }
        inside && /^```$/ { found = 1; exit }
        inside { print }
        here && $0 == fence && ++n == wanted { inside = 1 }
        END { exit !found }' "$tree/docs/operator/$1.md"
}

# follow PAGE HEADING [N]: runs those commands.
follow() {
    local commands
    commands=$(block "$1" "$2" sh "${3:-1}") || fail "docs/operator/$1.md has no such commands under '$2'"
    say "docs/operator/$1.md: $2"
    printf '%s\n' "$commands"
    eval "$commands"
}

# As after the guide's first step: a source tree with packages, the client installed, and SSH to the machines.
furnish_admin() {
    export HOME=$work/home ANSIBLE_HOME=$work/ansible ANSIBLE_SSH_CONTROL_PATH_DIR=$work/control
    export ANSIBLE_TIMEOUT=120 ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3 LC_ALL=C.UTF-8
    unset OGIVE_CONFIG XDG_CONFIG_HOME XDG_STATE_HOME SSH_AUTH_SOCK
    "$tree/scripts/deb.sh" "$HOME/ogive/build/deb" "$version-1"
    "$tree/scripts/deb.sh" "$work/newer" "$version-2"
    mkdir "$work/files" "$work/root"
    for deb in "$HOME"/ogive/build/deb/*.deb; do
        dpkg-deb --extract "$deb" "$work/root"
    done
    mount -t overlay overlay -o "ro,lowerdir=$work/root/usr/share:/usr/share" /usr/share
    PATH=$work/root/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin

    ip link set lo up
    printf '127.0.0.1 localhost %s\n127.0.0.2 head.partner.example\n' "${machines[*]}" >"$work/hosts"
    mount --bind "$work/hosts" /etc/hosts
    ssh-keygen -q -t ed25519 -N '' -f "$work/key"
    cp "$work/key.pub" "$work/files/authorized_keys"
    printf '%s\n' "User ops" "IdentityFile $work/key" "UserKnownHostsFile $work/known" "StrictHostKeyChecking accept-new" \
        "BatchMode yes" "LogLevel error" "ControlMaster auto" "ControlPath $work/ssh-%r" "ControlPersist 600" >"$work/ssh_config"
    mount --bind "$work/ssh_config" /etc/ssh/ssh_config
}

start_guest() {
    cat >"$work/files/serve.sh" <<SCRIPT
echo '127.0.0.1 ${machines[*]}' >>/etc/hosts
useradd --create-home --shell /bin/bash ops
install -D -o ops -m 600 authorized_keys /home/ops/.ssh/authorized_keys
echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops
mkfifo /run/done && echo ready && cat /run/done
SCRIPT
    VM_SSH_PORT=22 VM_PORTS=7420 VM_CPUS=2 VM_SECONDS=5400 \
        "$here/vm.sh" "$work/files" serve.sh "$logs" >"$work/guest.log" 2>&1 3>&- &
    guest_runner=$!
    eventually grep -q ready "$work/guest.log"
    eventually guest true
    expect "the guest" "$(guest 'systemctl --version | head -1; cat /sys/fs/cgroup/cgroup.controllers' | xargs)" \
        'systemd [0-9]+.* cpu .*memory'
}

finish() {
    local status=$?
    set +e
    if [ "$status" != 0 ]; then
        tail -n 40 "$logs/commands.log" >&3
        say "FAILED; see $logs"
        [ -z "${VM_KEEP:-}" ] || { say "nsenter -t $$ -n -m ssh head1.example.org" && wait "$guest_runner"; }
    fi
    [ ${#helpers[@]} = 0 ] || kill "${helpers[@]}"
    if [ -n "${guest_runner:-}" ]; then
        guest 'echo >/run/done'
        wait "$guest_runner"
    fi
    umount --lazy /usr/share
    rm -rf "$work"
    exit "$status"
}

rm -rf "$logs"
mkdir -p "$logs"
exec 3>&1 >"$logs/commands.log" 2>&1 </dev/null
trap finish EXIT
furnish_admin
start_guest
for part in guide ${VM_STEPS:-units owner jobs runbook join rpm local}; do
    # shellcheck source=/dev/null
    . "$here/steps/$part.sh"
done
[ "$misses" = 0 ] || fail "$misses expectations were missed"
say "All passed."
