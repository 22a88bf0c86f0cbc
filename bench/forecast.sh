#!/bin/bash
# Forecasts: ARIMA beside statsmodels, every method in a rolling backtest on the traces, and placing by forecast.
# FORECAST_HOSTS is how many hosts of each trace the backtest takes.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq
traces=(bitbrains-rnd-2013-08 google2011-machines google2011-jobs)
need_data "${traces[@]/#/data/traces/}"
python=/usr/bin/python3
$python -c 'import statsmodels' 2>/dev/null || die "python3-statsmodels is missing; use 'make deps bench'"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
describe_machine

# One thread, or idle BLAS threads would count toward statsmodels' CPU time.
OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $python -B "$(dirname "$0")/arima.py" >"$work/arima"
jq -r '[(.order | join(",")), .n, .coefficients, .forecasts, .ours_s * 1000, .theirs_s * 1000] | @tsv' "$work/arima" |
    awk '{ printf "ARIMA(%s) on %4d values: coefficients %.1e apart, forecasts %.1e; %5.2f ms, statsmodels %5.1f ms\n",
           $1, $2, $3, $4, $5, $6 }'
over_series() {
    jq -s "$1" "$work/arima" | awk '{ printf "%.3g", $1 }'
}
target "ARIMA: series compared with statsmodels" "$(over_series length)" '>=' 10
target "ARIMA: largest difference in a coefficient" "$(over_series 'map(.coefficients) | max')" '<=' 0.001
target "ARIMA: the same in a forecast, in deviations of the noise" "$(over_series 'map(.forecasts) | max')" '<=' 0.01
target "ARIMA: times faster than statsmodels, at least" "$(over_series 'map(.theirs_s / .ours_s) | min')" '>=' 10

# What follows does not depend on the machine, so the runs share its CPUs.
cases=("${traces[0]} cpu" "${traces[0]} memory" "${traces[1]} cpu" "${traces[2]} cpu" "${traces[2]} memory")
for each in "${cases[@]}"; do
    ogive-sim forecast "$OGIVE_DATA/data/traces/${each% *}" --resource "${each#* }" --hosts "${FORECAST_HOSTS:-16}" \
        --json >"$work/$each" &
done
for trace in "${traces[@]}"; do
    ogive-sim balance "$OGIVE_DATA/data/traces/$trace" --json >"$work/$trace" &
    # Fitting the paper's combination takes a second a host, four times a day, so it gets a smaller trial.
    for method in seasonal critic; do
        ogive-sim balance "$OGIVE_DATA/data/traces/$trace" --hosts 16 --for 2d --forecaster $method --json \
            >"$work/$trace $method" &
    done
done
wait

# figures FILE KEY FACTOR: each method's.
figures() {
    jq -r ".methods | to_entries[] | [.key, .value.$2 * $3] | @tsv" "$work/$1" | awk '{ printf " %s %.3f", $1, $2 }'
}

# against FILE KEY METHOD OTHER
against() {
    jq ".methods | .$3.$2 / .$4.$2" "$work/$1" | awk '{ printf "%.3f", $1 }'
}

for each in "${cases[@]}"; do
    for error in mae rmse; do
        echo "$each, $error in % of a host:$(figures "$each" $error 100)"
        target "$each: $error, of the last value's" "$(against "$each" $error ogive last)" '<' 1
        target "$each: $error, of ARIMA's" "$(against "$each" $error ogive arima)" '<' 1
    done
done
for trace in "${traces[@]}"; do
    echo "$trace, imbalance:$(figures "$trace" imbalance 1); overloaded, in %:$(figures "$trace" overloaded 100)"
    for method in seasonal critic; do
        echo "$trace, 16 hosts that forecast with $method, imbalance:$(figures "$trace $method" imbalance 1)"
    done
    target "$trace: imbalance, of spread's" "$(against "$trace" imbalance forecast spread)" '<=' 1
done
finish
