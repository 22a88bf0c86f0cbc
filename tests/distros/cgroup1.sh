#!/bin/bash
# The archive under the units, on a virtual machine with an older systemd, cgroup v1 and none of Ogive's libraries.
# shellcheck disable=SC2016 # Quoted code is for a job.
set -u
PATIENCE=300
# shellcheck source=tests/distros/expect.sh
. ./expect.sh

job() {
    eventually ogive match --cpu 100m --memory 64Mi >&2
    ogive run --cpu 100m --memory 64Mi -- "$@" 2>&1
}

expect "the system" "$(systemctl --version | head -n 1; ls /sys/fs/cgroup/memory/memory.limit_in_bytes)" '^systemd 247 .*limit_in_bytes$'
sed -n '/^### For the units/,/^```$/s/^sudo //p' install.md | bash -e
ogive up --listen 127.0.0.1
expect "joining" "$(ogive invite host n1 | sh)" 'The unit cnagent is running'
ogive drain "$(hostname)"

expect "a job's unit" "$(job sh -c 'id -un; cd /sys/fs/cgroup/memory$(sed -n "s/.*:memory://p" /proc/self/cgroup) && pwd &&
    cat memory.limit_in_bytes')" '^ogive-root .*/ogive.slice/ogive-job-[^ ]+ 67108864$'
expect "the weight of the jobs' slice" "$(cat /sys/fs/cgroup/cpu/ogive.slice/cpu.shares)" '^10$'
expect "a job that takes 200 MiB, with 64" "$(job dd if=/dev/zero of=/dev/null bs=200M count=1 || echo "status $?")" \
    'ran out of memory.*status 137'
expect "one that takes 30 MiB" "$(job dd if=/dev/zero of=/dev/null bs=30M count=1)" '1\+0 records out'
expect "restarts of the agent" "$(systemctl show --value -p NRestarts cnagent)" '^0$'
ogive doctor
conclude
