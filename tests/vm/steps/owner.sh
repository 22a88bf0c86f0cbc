# shellcheck shell=bash disable=SC2016 # Quoted code is for the guest or a job.
# The owner's pause, and the rules for the console and for pressure, with the units and the default config.

job_is() {
    ogive jobs "$1" --json | jq -e ".jobs[0] | $2"
}

host_is_closed() {
    guest cnagent jobs --json | jq -e ".closed == $1"
}

# Hundredths of a second that the job's loop gets in three seconds.
ticks_of_loop() {
    guest 'read -r pid < <(pgrep -f "^sh -c while.*owners-test"); ticks() { cut -d" " -f14 /proc/$pid/stat; }
        before=$(ticks); sleep 3; echo $(($(ticks) - before))'
}

eventually has_room 200m
looping=$(ogive submit --cpu 200m --memory 32Mi -- sh -c 'while :; do :; done # owners-test')
eventually guest 'pgrep -f "^sh -c while.*owners-test"'

expect "a pause by someone who logged in over SSH" "$(ssh head1.example.org cnagent pause 2>&1 || true)" \
    "only the machine's owner"
expect "one by a job" "$(ogive run --cpu 100m -- cnagent pause 2>&1 || true)" "only the machine's owner"
expect "milliseconds from the answer to a pause until the job stands still" "$(guest '
    read -r pid < <(pgrep -f "^sh -c while.*owners-test")
    cnagent pause --for 1h >&2; from=${EPOCHREALTIME/./}
    until read -r _ _ state _ </proc/$pid/stat && [ $state = T ]; do sleep 0.02; done
    echo $(((${EPOCHREALTIME/./} - from) / 1000))')" '^[0-9]{1,3}$'
guest systemctl restart cnagent
eventually job_is "$looping" '.frozen == "paused"'
expect "ticks that it gets after a restart of the agent" "$(ticks_of_loop)" '^0$'
expect "what its user sees" "$(ogive jobs "$looping")" "frozen, as its host's owner has paused jobs"
guest cnagent resume
expect "ticks after the resume" "$(ticks_of_loop)" '^[1-9][0-9]+$'

# logind takes a terminal for idle by the time of its last input.
guest 'systemd-run --unit=at-console --uid=ops -p PAMName=login -p TTYPath=/dev/tty1 -p StandardInput=tty \
    -p Environment="XDG_SEAT=seat0 XDG_VTNR=1" sleep 1h; touch /dev/tty1'
eventually job_is "$looping" '.frozen == "console"'
expect "the person at the console" "$(ssh head1.example.org cnagent jobs)" "someone is at its console"
guest 'touch -d "-1 day" /dev/tty1'
eventually host_is_closed null
guest systemctl stop at-console
say "an idle console freezes nothing"

# stall UNIT SLICE: direct reads under a limit of one a second keep a process on each CPU waiting for I/O.
stall() {
    guest "systemd-run --unit=$1 --slice=$2 -p 'IOReadIOPSMax=/dev/vda 1' sh -c \
        'for cpu in 0 1; do taskset -c \$\$cpu dd if=/dev/vda of=/dev/null iflag=direct bs=4k & done; wait'"
}

stall stalled-job ogive.slice
sleep 40
expect "pressure within the jobs' slice" \
    "$(guest 'head -1 /sys/fs/cgroup/ogive.slice/io.pressure; cnagent jobs' | xargs)" 'avg10=[3-9][0-9]\..* takes work'
guest systemctl stop stalled-job
stall stalled-owner user.slice
eventually job_is "$looping" '.frozen == "io_pressure"'
expect "ticks while the owner's work waits for I/O" "$(ticks_of_loop)" '^0$'
guest systemctl stop stalled-owner
eventually job_is "$looping" '.frozen == null'
expect "ticks once that is over" "$(ticks_of_loop)" '^[1-9][0-9]+$'

guest cnagent pause --move
eventually job_is "$looping" '.state == "queued" and .runs[0].cause == "moved"'
ogive cancel "$looping"
guest cnagent resume
eventually has_room
