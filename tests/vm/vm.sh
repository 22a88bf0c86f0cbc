#!/bin/bash
# Runs a script as root in a throw-away Debian 12 machine with systemd and cgroup v2, under qemu.
#
#   vm.sh image                  builds the image, unless it is cached
#   vm.sh FOLDER SCRIPT [OUT]    boots it, runs FOLDER/SCRIPT with bash, and exits with the script's status
#
# The script starts in /mnt/test, a copy of FOLDER. What it leaves in /mnt/test/out is copied to OUT, with
# the journal. The guest has no network but its own loopback.
#
#   VM_CACHE     where the image is kept (build/vm); checkouts can share one
#   VM_SECONDS   the time limit (1800)
#   VM_CPUS      (1)
#   VM_OLD       if set, the machine is a bare Debian 11 with cgroup v1
#   VM_PACKAGES  more Debian packages for the image
#   VM_SSH_PORT  to look around: this port of 127.0.0.1 leads to the guest's sshd, which lets root in
#                with the keys in FOLDER/authorized_keys
#   VM_PORTS     with that, more ports of 127.0.0.1 that lead to the same ports of the guest
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
cache=${VM_CACHE:-$here/../../build/vm}

packages=(systemd systemd-sysv udev dbus libpam-systemd linux-image-cloud-amd64 procps iproute2 util-linux)
if [ -n "${VM_OLD:-}" ]; then
    release=bullseye mirror=(http://deb.debian.org/debian) cgroups=systemd.unified_cgroup_hierarchy=0
else
    release=bookworm mirror=() cgroups=
    # Every library that Ogive links (the guest can fetch none), and what an operator has at hand.
    packages+=(libuv1 libprotobuf-c1 libyaml-0-2 libhwloc15 libssl3 libsqlite3-0 libjansson4 libcsv3 zlib1g libmicrohttpd12
        libzstd1 libarchive13 libyajl2 libunistring2 libmetis5 libcurl4 libnlopt0
        python3 openssh-server openssh-client sudo logrotate sqlite3 jq openssl rpm)
fi
read -ra more <<<"${VM_PACKAGES:-}"
packages+=("${more[@]}")

fail() {
    echo "vm: $*" >&2
    exit 125
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

furnish_guest() {
    local root=$1
    as_root install -m 755 "$here/guest.sh" "$root/usr/local/sbin/vm-test"
    as_root install -m 644 "$here/vm-test.service" "$root/etc/systemd/system/"
    as_root chroot "$root" systemctl --quiet enable vm-test.service
    as_root chroot "$root" systemctl --quiet mask serial-getty@.service getty@.service \
        apt-daily.timer apt-daily-upgrade.timer e2scrub_reap.service e2scrub_all.timer logrotate.timer
    echo vm | as_root tee "$root/etc/hostname" >/dev/null
    echo '127.0.0.1 localhost vm' | as_root tee "$root/etc/hosts" >/dev/null
    as_root rm -f "$root/etc/resolv.conf"
}

build_image() {
    local work=$image.new list
    list=$(IFS=, && echo "${packages[*]}")
    echo "vm: building $image, which takes a few minutes" >&2
    as_root rm -rf "$work"
    mkdir -p "$work"
    as_root mmdebstrap --quiet --variant=minbase --include="$list" "$release" "$work/root" "${mirror[@]}"
    furnish_guest "$work/root"
    cp "$work"/root/boot/vmlinuz-* "$work/kernel"
    as_root cat "$work"/root/boot/initrd.img-* >"$work/initrd"
    truncate -s 3G "$work/disk"
    as_root mke2fs -q -t ext4 -d "$work/root" "$work/disk"
    as_root rm -rf "$work/root"
    mv "$work" "$image"
}

# The name changes with whatever goes into the image.
ensure_image() {
    mkdir -p "$cache"
    image=$cache/$release-$({ echo "${packages[*]}" && declare -f furnish_guest &&
        cat "$here/guest.sh" "$here/vm-test.service"; } | sha256sum | cut -c1-12)
    (
        flock 9
        [ -d "$image" ] || build_image
    ) 9>"$cache/lock"
}

boot() {
    local script=$1 port network=(-nic none)
    if [ -n "${VM_SSH_PORT:-}" ]; then
        network=(-nic "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:$VM_SSH_PORT-:22")
        for port in ${VM_PORTS:-}; do
            network[1]+=",hostfwd=tcp:127.0.0.1:$port-:$port"
        done
    fi
    timeout --foreground "${VM_SECONDS:-1800}" qemu-system-x86_64 -accel tcg -m 2048 -smp "${VM_CPUS:-1}" \
        -nodefaults -display none -no-reboot "${network[@]}" -device virtio-rng-pci \
        -serial "file:$scratch/console.log" -serial stdio \
        -drive "file=$image/disk,format=raw,if=virtio,snapshot=on" \
        -drive "file=$scratch/files,format=raw,if=virtio,cache=unsafe" \
        -kernel "$image/kernel" -initrd "$image/initrd" \
        -append "root=/dev/vda rw console=ttyS0 panic=-1 quiet mitigations=off net.ifnames=0 $cgroups vm_script=$script" \
        </dev/null
}

run() {
    local folder=$1 script=$2 out=${3:-} status
    [ -f "$folder/$script" ] || fail "there is no $folder/$script"
    ensure_image
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    truncate -s "$(($(du -sm "$folder" | cut -f1) + 512))M" "$scratch/files"
    mke2fs -q -t ext4 -d "$folder" "$scratch/files"
    boot "$script" || echo "vm: qemu failed, or ran out of time" >&2
    if [ -n "$out" ]; then
        mkdir -p "$out"
        debugfs -R "rdump /out $scratch" "$scratch/files" 2>/dev/null
        [ ! -d "$scratch/out" ] || cp -R "$scratch/out/." "$out"
        cp "$scratch/console.log" "$out"
    fi
    status=$(debugfs -R "cat /status" "$scratch/files" 2>/dev/null)
    [ -n "$status" ] || fail "the script did not finish. The console ended with:"$'\n'"$(tail "$scratch/console.log")"
    exit "$status"
}

PATH=$PATH:/usr/sbin:/sbin
if [ "$*" = image ]; then
    ensure_image
elif [ $# = 2 ] || [ $# = 3 ]; then
    run "$@"
else
    fail "usage: vm.sh image | vm.sh FOLDER SCRIPT [OUT]"
fi
