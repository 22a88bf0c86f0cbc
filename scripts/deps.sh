#!/bin/bash
# deps.sh [GOAL...]: installs what those goals of make need and this machine lacks, with apt or dnf.
# With apt, CROSS names another architecture to build for, such as arm64, which dpkg must know already.
set -euo pipefail

declare -A packages=(
    [build]="gcc libc6-dev libuv1-dev libprotobuf-c-dev protobuf-c-compiler libyaml-dev libhwloc-dev
             libssl-dev libsqlite3-dev libjansson-dev libcsv-dev zlib1g-dev libcmocka-dev python3-pytest openssl
             iproute2 dpkg-dev rpm groff-base libsystemd-dev python3-pytest-xdist libmetis-dev libnlopt-dev
             libmicrohttpd-dev libcurl4-openssl-dev libgnutls28-dev libyajl-dev libunistring-dev
             libzstd-dev libarchive-dev libexpat1-dev python3-yaml python3-jsonschema"
    [dist]="protobuf-c-compiler libcsv-dev libsystemd-dev binutils jq"
    [lint]="clang-format clang-tidy shellcheck flake8 mypy eslint node-typescript"
    [check-vm]="mmdebstrap qemu-system-x86 e2fsprogs ansible-core openssh-client jq"
    [check-distros]="mmdebstrap rsync qemu-system-x86 e2fsprogs busybox-static jq"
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
# The same for dnf. A goal that is only in the table above needs Debian.
declare -A rpms=(
    [build]="$(sed -n 's/^BuildRequires://p' "$(dirname "$0")/../deploy/rpm/ogive.spec")"
    [check]="libcmocka-devel python3-pytest python3-pytest-xdist python3-pyyaml python3-jsonschema openssl iproute
             groff-base rpm-build"
    [check-c]="libcmocka-devel python3"
    [dist]="protobuf-c-compiler libcsv-devel systemd-devel binutils diffutils findutils tar jq"
    [rpm]="rpm-build"
)
rpms[check-cli]=${rpms[check]}
# The benchmarks and checks start these peers themselves. Installed here, they start neither now nor at the next boot.
declare -A services=([slurmctld]=slurmctld [slurmd]=slurmd [munge]=munge [collectd-core]=collectd
    [prometheus-node-exporter]=prometheus-node-exporter [prometheus]=prometheus
    [docker-registry]=docker-registry [openssh-server]=ssh)
policy=/usr/sbin/policy-rc.d

missing=()
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

fail() {
    echo "deps: $*" >&2
    exit 1
}

find_missing_debs() {
    local goal package
    [ -z "${CROSS:-}" ] || packages[build]+=" crossbuild-essential-$CROSS qemu-user"
    for goal in "$@"; do
        for package in ${packages[$goal]:-}; do
            [[ -z ${CROSS:-} || $package != *lib*-dev ]] || package+=:$CROSS
            [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] || missing+=("$package")
        done
    done
}

install_debs() {
    local package units=() apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    for package in "${missing[@]}"; do
        [ -z "${services[$package]:-}" ] || units+=("${services[$package]}.service")
    done
    if [ ${#units[@]} -gt 0 ] && [ ! -e $policy ]; then
        trap '"${as_root[@]}" rm -f $policy' EXIT
        printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install -m 755 /dev/stdin $policy
    elif [ ${#units[@]} -gt 0 ] && ! grep -q '^exit 101' $policy; then
        fail "$policy might let ${units[*]} start; install these yourself: ${missing[*]}"
    fi
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
    if [ ${#units[@]} -gt 0 ] && command -v systemctl >/dev/null; then
        "${as_root[@]}" systemctl --quiet disable "${units[@]}"
    fi
}

find_missing_rpms() {
    local goal package
    for goal in "$@"; do
        [ -n "${rpms[$goal]:-}" ] || [ -z "${packages[$goal]:-}" ] || fail "'make $goal' needs Debian or a relative"
        [ "$goal $(rpm --eval '%{?rhel}')" != "build 8" ] ||
            fail "RHEL 8's OpenSSL and libcurl are too old; 'make deps dist' builds Ogive with newer ones"
        for package in ${rpms[$goal]:-}; do
            rpm --quiet --query --whatprovides "$package" || missing+=("$package")
        done
    done
}

# RHEL and its rebuilds keep many headers in a repository that is off by default, and have a few libraries only in EPEL.
install_rpms() {
    local builder=''
    if [ -n "$(rpm --eval '%{?rhel}')" ]; then
        builder=$(dnf --quiet repolist --all | awk '!found &&
            $1 ~ /^(crb|powertools|ol[0-9]+_codeready_builder|codeready-builder-for-rhel-[0-9]+-[^-]+-rpms)$/ { print found = $1 }')
        [ -n "$builder" ] || fail "dnf knows no CRB, PowerTools or CodeReady Builder repository, which has some of: ${missing[*]}"
        rpm --quiet --query --whatprovides epel-release || "${as_root[@]}" dnf --quiet --assumeyes install epel-release ||
            fail "add the EPEL repository, as https://docs.fedoraproject.org/en-US/epel/ describes, and try again"
    fi
    "${as_root[@]}" dnf --quiet --assumeyes ${builder:+"--enablerepo=$builder"} --setopt=install_weak_deps=False \
        install "${missing[@]}"
}

# The archive is built with libraries of its own.
[ "$*" = dist ] || set -- build "$@"
if command -v apt-get >/dev/null; then
    kind=debs
elif command -v dnf >/dev/null; then
    kind=rpms
else
    fail "this machine has neither apt nor dnf; install the equivalents of: $(for goal; do echo "${packages[$goal]:-}"; done | xargs)"
fi
"find_missing_$kind" "$@"
[ ${#missing[@]} -gt 0 ] || exit 0
echo "Installing ${missing[*]}"
"install_$kind"
