#!/bin/bash
# Installs the Debian packages that the named goals need and this machine lacks.
set -euo pipefail

declare -A packages=(
    [build]="gcc libc6-dev libuv1-dev libprotobuf-c-dev protobuf-c-compiler libyaml-dev libhwloc-dev
             libssl-dev libsqlite3-dev libjansson-dev libcsv-dev zlib1g-dev libcmocka-dev python3-pytest openssl
             iproute2 dpkg-dev groff-base libsystemd-dev python3-pytest-xdist libmetis-dev libnlopt-dev
             libmicrohttpd-dev libcurl4-openssl-dev libgnutls28-dev libyajl-dev libunistring-dev
             libzstd-dev libarchive-dev libexpat1-dev python3-yaml python3-jsonschema"
    [lint]="clang-format clang-tidy shellcheck flake8 mypy eslint node-typescript"
    [check-vm]="mmdebstrap qemu-system-x86 e2fsprogs ansible-core openssh-client jq"
    [check-distros]="mmdebstrap rsync"
    [check-prometheus]="prometheus"
    [check-images]="podman runc catatonit busybox-static docker-registry"
    [check-k8s]="python3-yaml"
    [check-slurm]="slurmctld slurmd slurm-client munge iproute2"
    [check-recipes]="snakemake parallel python3-distributed jq"
    [check-s3]="curl"
    [check-web]="chromium chromium-driver python3-selenium fonts-dejavu-core"
    [fuzz]="clang libclang-rt-dev"
    [bench]="jq python3 r-cran-mixtools r-cran-flexmix hyperfine slurmctld slurmd slurm-client munge
             collectd-core prometheus-node-exporter python3-statsmodels curl rsync openssh-client openssh-server"
)
# The benchmarks and checks start these peers themselves. Installed here, they start neither now nor at the next boot.
declare -A services=([slurmctld]=slurmctld [slurmd]=slurmd [munge]=munge [collectd-core]=collectd
    [prometheus-node-exporter]=prometheus-node-exporter [prometheus]=prometheus
    [docker-registry]=docker-registry [openssh-server]=ssh)
policy=/usr/sbin/policy-rc.d

missing=()
for goal in "$@"; do
    for package in ${packages[$goal]:-}; do
        if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
            missing+=("$package")
        fi
    done
done
[ ${#missing[@]} -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "deps: this is not Debian or a relative; install the equivalents of: ${missing[*]}" >&2
    exit 1
fi
echo "Installing ${missing[*]}"
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)

units=()
for package in "${missing[@]}"; do
    [ -z "${services[$package]:-}" ] || units+=("${services[$package]}.service")
done
if [ ${#units[@]} -gt 0 ] && [ ! -e $policy ]; then
    trap '"${as_root[@]}" rm -f $policy' EXIT
    printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install -m 755 /dev/stdin $policy
elif [ ${#units[@]} -gt 0 ] && ! grep -q '^exit 101' $policy; then
    echo "deps: $policy might let ${units[*]} start; install these yourself: ${missing[*]}" >&2
    exit 1
fi
"${apt[@]}" update
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
if [ ${#units[@]} -gt 0 ] && command -v systemctl >/dev/null; then
    "${as_root[@]}" systemctl --quiet disable "${units[@]}"
fi
