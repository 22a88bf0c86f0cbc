#!/bin/bash
# Energy for each accepted task, beside the better first fit: the paper's tasks and Alibaba's GPU pods, at three loads.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq
need_data data/requests/alibaba2023-gpu-{pods,nodes}.csv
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

target "heavy load, worst of $seeds seeds: percent of energy a task saved" \
    "$(jq -s 'map(.ogive.saved) | min * 1000 | floor / 10' <<<"$heavy")" '>=' 0
target "heavy load, worst of $seeds seeds: more tasks accepted" \
    "$(jq -s 'map(.ogive.accepted - .first_fit_accelerated.accepted) | min' <<<"$heavy")" '>=' 0
finish
