# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # Quoted code is for a job, and variables are shared with other steps.
# Jobs in transient units. It leaves one running, $survivor, for the upgrade.

job() {
    eventually has_room 200m >&2
    ogive run --cpu 200m --memory 64Mi -- "$@"
}

own_cgroup='cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)'
expect "a job's limits" "$(job sh -c "$own_cgroup"' && pwd && cat cpu.max memory.max ../cpu.idle /proc/self/oom_score_adj' |
    xargs)" '^/sys/fs/cgroup/ogive.slice/ogive-job-[^ ]+ 20000 100000 67108864 1 1000$'
expect "cores that two busy loops got, with 0.2" "$(job bash -c "$own_cgroup"'
    used() { read -r _ usec <cpu.stat; now=${EPOCHREALTIME/./}; }
    used; from=$usec since=$now
    for _ in 1 2; do timeout 10 sh -c "while :; do :; done" & done; wait
    used; printf "0.%03d" $((1000 * (usec - from) / (now - since)))')" '^0\.(1[0-9]|2[01])[0-9]$'
expect "a job that takes 200 MiB, with 64" \
    "$(job dd if=/dev/zero of=/dev/null bs=200M count=1 2>&1 || echo "status $?")" 'ran out of memory.*status 137'
expect "one that takes 30 MiB" "$(job dd if=/dev/zero of=/dev/null bs=30M count=1 2>&1)" '1\+0 records out'
expect "a job's account" "$(job sh -c 'id -un; id -u; grep CapEff /proc/self/status' | xargs)" \
    '^ogive-ada [1-9][0-9]+ CapEff: 0+$'

mkdir "$work/job"
echo in >"$work/job/given"
eventually has_room 200m
(cd "$work/job" && ogive run --id upper --cpu 200m --memory 64Mi --in given -- sh -c 'tr a-z A-Z <given >made' && ogive fetch upper)
expect "a result made from an input" "$(cat "$work/job/made")" '^IN$'
expect "what the host has left of results" "$(guest 'find /var/lib/ogive/cnagent/files/outbox -type f | wc -l')" '^0$'

survivor=$(ogive submit --cpu 100m --memory 32Mi -- \
    sh -c 'echo "$$ $PWD"; echo secret >note; until [ -e /run/release-job ]; do sleep 2; done; echo "still $$"; exit 42')

has_output() {
    [ -n "$(ogive logs "$1")" ]
}

eventually has_output "$survivor"
# On the host, the pid that a job's first process has inside the job is that of the job's init.
read -r survivor_pid survivor_folder < <(ogive logs "$survivor")

survivor_lives() {
    eventually host_is '.state == "up"'
    expect "$1" "$(guest "cd /sys/fs/cgroup\$(cut -d: -f3 /proc/$survivor_pid/cgroup) && pwd && cat cpu.max memory.max" |
        xargs) $(ogive leases --json | jq '.leases | length') lease" 'ogive-job-[^ ]+ 10000 100000 33554432 1 lease'
}

guest systemctl restart cnagent
survivor_lives "the job after systemctl restart cnagent"
guest systemctl restart gnaggd snschedd
survivor_lives "after the same of gnaggd and snschedd"
guest systemctl daemon-reload
expect "its unit's OOMPolicy, which no property names" "$(guest "systemctl show --value -p OOMPolicy 'ogive-job-*'")" '^continue$'
