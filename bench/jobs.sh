#!/bin/bash
# Trivial jobs through real daemons, beside a tuned Slurm. Both have one host with 64 declared CPUs, and each of our
# measures is made as the peer's script makes its own.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive jq hyperfine
need_data peers/slurm.sh

peers=$(bash "$OGIVE_DATA/peers/slurm.sh" tuned) || die "peers/slurm.sh failed"
grep -E '^(srun|sbatch)' <<<"$peers"
srun_ms=$(sed -n 's/^srun true: .* p50=\([0-9.]*\) .*/\1/p' <<<"$peers")
srun_rate=$(sed -n 's|^srun true, 8 at once.* = \([0-9.]*\)/s|\1|p' <<<"$peers")
sbatch_rate=$(sed -n 's|^sbatch first submit to last.* = \([0-9.]*\)/s|\1|p' <<<"$peers")
if [ -z "$srun_ms" ] || [ -z "$srun_rate" ] || [ -z "$sbatch_rate" ]; then
    die "peers/slurm.sh printed no figures"
fi

work=$(mktemp -d)
trap 'ogive down --dir "$work/cluster" >/dev/null; rm -rf "$work"' EXIT
mkdir "$work/trace"
printf 'node,cpu_cores,mem_gib\nn1,64,256\n' >"$work/trace/nodes.csv"
awk 'BEGIN { print "time,node,cpu_util,mem_util"; for (t = 0; t < 8 * 86400; t += 60) print t ",n1,0,0" }' \
    >"$work/trace/usage.csv"
ogive up --dir "$work/cluster" --trace "$work/trace" >/dev/null
export OGIVE_CONFIG=$work/cluster/client.yaml

# rate SINCE: jobs that have succeeded since then, a second. It waits for the last.
counted=0
rate() {
    local jobs now succeeded deadline=$((SECONDS + 90))
    while jobs=$(ogive jobs --json) && now=$EPOCHREALTIME && [[ $jobs =~ \"state\":\ ?\"(queued|running)\" ]]; do
        ((SECONDS < deadline)) || die "the jobs do not end"
        sleep 0.05
    done
    succeeded=$(jq '[.jobs[].tasks.done] | add' <<<"$jobs")
    measured=$(awk -v n=$((succeeded - counted)) -v a="$1" -v b="$now" 'BEGIN { printf "%.1f", n / (b - a) }')
    echo "$2: $((succeeded - counted)) done, $measured/s"
    counted=$succeeded
}

hyperfine -N -w 3 -r 100 --export-json "$work/run.json" 'ogive run --cpu 1 -- true' >/dev/null 2>&1
run_ms=$(jq '.results[0].median * 1e4 | round / 10' "$work/run.json")
echo "ogive run -- true: n=100 p50=$run_ms ms"
counted=103

since=$EPOCHREALTIME
seq 160 | xargs -P8 -I{} ogive run --cpu 1 -- true
rate "$since" "ogive run -- true, 8 at once"
run_rate=$measured

since=$EPOCHREALTIME
seq 1000 | xargs -P2 -I{} ogive submit --cpu 1 -- sh -c true >/dev/null
rate "$since" "ogive submit, first to last done"
submit_rate=$measured

since=$EPOCHREALTIME
ogive wait "$(ogive submit --cpu 1 --array 2000 -- sh -c true)"
rate "$since" "one array"
array_rate=$measured

since=$EPOCHREALTIME
seq 2000 | xargs -P2 -I{} sh -c true
xargs_rate=$(awk -v a="$since" -v b="$EPOCHREALTIME" 'BEGIN { printf "%.1f", 2000 / (b - a) }')
echo "xargs -P2: $xargs_rate/s"
echo "Each job mounts the $(find /tmp /var/tmp -mindepth 1 -maxdepth 1 | wc -l) entries of /tmp and /var/tmp."

target "ogive run -- true, in times of srun true" "$(quotient "$run_ms" "$srun_ms" 3)" '<=' 0.333
target "jobs a second by submit, in times of sbatch's" "$(quotient "$submit_rate" "$sbatch_rate")" '>=' 3
target "tasks a second of an array, in times of xargs -P2's" "$(quotient "$array_rate" "$xargs_rate")" '>=' 0.5
target "jobs a second by run, in times of srun's" "$(quotient "$run_rate" "$srun_rate")" '>=' 5
finish
