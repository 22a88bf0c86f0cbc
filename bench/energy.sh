#!/bin/bash
# Energy for each accepted task, beside the better first fit: the paper's tasks and Alibaba's GPU pods, at three loads.
# Then the watts that leases add when they are routed across regions.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq
trace=data/traces/google2011-jobs
need_data data/requests/alibaba2023-gpu-{pods,nodes}.csv $trace
alibaba=$OGIVE_DATA/data/requests/alibaba2023-gpu
seeds=${SEEDS:-5}

# One line of JSON a seed.
runs() {
    for seed in $(seq "$seeds"); do
        ogive-sim energy --seed "$seed" --json "$@"
    done | jq -c .methods
}

# show TITLE < RUNS: the means.
show() {
    jq -rs '. as $runs | .[0] | keys_unsorted[] as $method | [$method, (("accepted_share", "kwh_per_task", "saved")
        as $figure | $runs | map(.[$method][$figure]) | add / length)] | @tsv' |
        awk -v title="$1" '{ printf "%-18s %-22s accepted %5.1f%%  %.4f kWh a task  saved %5.1f%%\n",
            title, $1, 100 * $2, $3, 100 * $4 }'
}

heavy=$(runs --load heavy)
runs --load light | show "paper, light"
show "paper, heavy" <<<"$heavy"
runs --load overload | show "paper, overload"
for load in light heavy overload; do
    runs --load "$load" --pods "$alibaba-pods.csv" --nodes "$alibaba-nodes.csv" | show "pods, $load"
done

started=$SECONDS
seeds=1 runs --load heavy --servers 100000 | show "100,000 servers"
echo "The four methods took $((SECONDS - started)) s on 100,000 servers: $(describe_machine)"

# across ARGUMENT...: a tree of real cores, as the means over the seeds.
across() {
    for seed in $(seq "$seeds"); do
        ogive-sim federation --trace "$OGIVE_DATA/$trace" --sites 100 --hosts 50 --fanout 10 --requests 500 \
            --seed "$seed" --json --policy "$@"
    done | jq -sc '. as $runs | [("watts_per_core", "least_watts_per_core", "sites_asked", "parents_asked", "request_bytes",
        "refused") as $figure | {($figure): ($runs | map(.[$figure]) | add / length * 100 | round / 100)}] | add'
}

named=$(across energy)
own=$(across energy --gateways-only)
echo "100 sites in 10 regions"
printf '%-20s %s\n' spread "$(across spread)" "energy at each site" "$own" suitability "$(across suitability)" energy "$named"

target "across regions: watts, as a share of those of each site alone" \
    "$(quotient "$(jq .watts_per_core <<<"$named")" "$(jq .watts_per_core <<<"$own")")" '<=' 0.9
target "heavy load, worst of $seeds seeds: percent of energy a task saved" \
    "$(jq -s 'map(.ogive.saved) | min * 1000 | floor / 10' <<<"$heavy")" '>=' 0
target "heavy load, worst of $seeds seeds: more tasks accepted" \
    "$(jq -s 'map(.ogive.accepted - .first_fit_accelerated.accepted) | min' <<<"$heavy")" '>=' 0
finish
