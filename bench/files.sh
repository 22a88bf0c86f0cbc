#!/bin/bash
# Inputs from the command line into a job's folder, beside rsync over ssh on loopback. Both start with nothing each time.
# FILES_MIB, FILES_COUNT and FILES_RUNS make it smaller.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
PATH=$PATH:/usr/sbin
need_programs ogive curl rsync ssh sshd python3
need_root
# The ssh server is the benchmark's own, and nothing outside can reach it.
[ "${1:-}" = apart ] || exec unshare --net --mount bash "$0" apart
ip link set lo up
mount -t tmpfs none /run
mkdir /run/sshd
mib=${FILES_MIB:-1024} count=${FILES_COUNT:-20000} runs=${FILES_RUNS:-3}
describe_machine

work=$(mktemp -d)
sshd_pid=
trap 'ogive down --dir "$work/cluster" >/dev/null; [ -z "$sshd_pid" ] || kill "$sshd_pid"; rm -rf "$work"' EXIT
cd "$work"
export OGIVE_CONFIG=$work/cluster/client.yaml

mkdir large quarter small trace
head -c "${mib}M" /dev/urandom >large/bytes
head -c "$((mib / 4))M" /dev/urandom >quarter/bytes
python3 - "$count" <<'PYTHON'
import os, random, sys
for n in range(int(sys.argv[1])):
    os.makedirs(f"small/{n // 200}", exist_ok=True)
    with open(f"small/{n // 200}/{n}", "wb") as file:
        file.write(random.randbytes(random.randrange(100, 8000)))
PYTHON
printf 'node,cpu_cores,mem_gib\nn1,64,256\n' >trace/nodes.csv
awk 'BEGIN { print "time,node,cpu_util,mem_util"; for (t = 0; t < 8 * 86400; t += 900) print t ",n1,0,0" }' >trace/usage.csv

ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
echo "[127.0.0.1]:2222 $(cat host_key.pub)" >known_hosts
"$(command -v sshd)" -D -f /dev/null -h "$work/host_key" -o ListenAddress=127.0.0.1:2222 -o PidFile=none -o StrictModes=no \
    -o UsePAM=yes -o KbdInteractiveAuthentication=no -o PasswordAuthentication=no -o AuthorizedKeysFile="$work/user_key.pub" &
sshd_pid=$!
ssh="ssh -F none -p 2222 -i $work/user_key -o UserKnownHostsFile=$work/known_hosts -o BatchMode=yes"
$ssh -o ConnectionAttempts=10 127.0.0.1 true

start_afresh() {
    [ ! -d cluster ] || ogive down --dir cluster >/dev/null
    rm -rf cluster copy
    ogive up --dir cluster --trace trace >/dev/null
    ogive run --cpu 1 -- true </dev/null
    sync
}

seconds_between() {
    awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f\n", b - a }'
}

# The job tells when it started, and then whether it has all that was sent.
time_ogive() {
    local since=$EPOCHREALTIME said
    # shellcheck disable=SC2016
    said=$(ogive run --cpu 1 --in "$1" -- sh -c 'date +%s.%N; find "$0" -type f | sort | xargs cat | cksum' "$1" \
        </dev/null 2>errors) || die "$(cat errors)"
    [ "${said#*$'\n'}" = "$(find "$1" -type f | sort | xargs cat | cksum)" ] || die "the job got other bytes than $1 has"
    seconds_between "$since" "${said%$'\n'*}"
}

time_rsync() {
    local since=$EPOCHREALTIME
    rsync -a -e "$ssh" "$1" "127.0.0.1:$work/copy"
    seconds_between "$since" "$EPOCHREALTIME"
}

# percentile SHARE: of the numbers on stdin.
percentile() {
    sort -g | awk -v share="$1" '{ all[NR] = $1 } END { print all[int(share * (NR - 1) + 1.5)] }'
}

peak_mib() {
    awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$(cat "$(find cluster -name "$1.pid")")/status"
}

declare -A ours theirs peak
for input in small quarter large; do
    : >ours.txt
    : >theirs.txt
    for _ in $(seq "$([ $input = quarter ] && echo 1 || echo "$runs")"); do
        start_afresh
        time_rsync $input >>theirs.txt
        sync
        time_ogive $input >>ours.txt
    done
    ours[$input]=$(percentile 0.5 <ours.txt)
    theirs[$input]=$(percentile 0.5 <theirs.txt)
    printf '%s (%s): ogive %s s, rsync %s s; peak MiB:' $input "$(du -sh --apparent-size $input | cut -f1)" \
        "${ours[$input]}" "${theirs[$input]}"
    for daemon in snschedd gnaggd cnagent; do
        peak[$input $daemon]=$(peak_mib $daemon)
        printf ' %s %s' $daemon "${peak[$input $daemon]}"
    done
    echo
done

# Over HTTP, so that starting a client and shaking hands do not count.
start_afresh
url=$(cat cluster/dashboard.url)
ogive run --cpu 1 --in large -- true </dev/null 2>errors &
transfer=$!
while kill -0 $transfer 2>/dev/null; do
    curl -sf --rate 50/s -H "Authorization: Bearer ${url#*token=}" -d '{"cpu": 1}' -o /dev/null -w '%{time_total}\n' \
        "${url%%\?*}v1/match#[1-20]"
done | awk '{ print $1 * 1000 }' >matches.txt
wait $transfer || die "$(cat errors)"
echo "$(wc -l <matches.txt) matches during a transfer: p50 $(percentile 0.5 <matches.txt) ms"

target "$mib MiB to a job, in times of rsync over ssh" "$(quotient "${ours[large]}" "${theirs[large]}")" '<=' 2
target "$count small files, in times of rsync over ssh" "$(quotient "${ours[small]}" "${theirs[small]}")" '<=' 2
for daemon in snschedd gnaggd cnagent; do
    target "$daemon's peak memory, in times of that for a quarter" \
        "$(quotient "${peak[large $daemon]}" "${peak[quarter $daemon]}")" '<=' 1.5
done
target "p99 of a match during a transfer, ms" "$(percentile 0.99 <matches.txt)" '<' 50
finish
