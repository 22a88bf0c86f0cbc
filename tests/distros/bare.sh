#!/bin/bash
# bare.sh FOLDER ARCHIVE: runs user.sh as an ordinary user, in a root that has only BusyBox and AlmaLinux 8's glibc 2.28.
# check.sh gives it mount, network and PID namespaces of its own.
set -euo pipefail
[ $$ = 1 ] || { echo "bare.sh is for check.sh to run" >&2 && exit 2; }

here=$(dirname "$0")
root=$1/bare
glibc=$(echo "$1"/dist/conda/*-conda-linux-gnu/sysroot)

rm -rf "$root"
mkdir -p "$root"/{bin,dev,proc,sys,mnt,tmp,var/tmp,home/ann,etc/pki/tls/certs,usr/lib64,check}
chmod 1777 "$root"/{tmp,var/tmp}
cp -a "$glibc/lib64" "$root"
ln -s lib64 "$root/lib"
cp -a "$glibc/usr/lib64/gconv" "$root/usr/lib64"
cp /bin/busybox "$root/bin"
chroot "$root" /bin/busybox --install -s /bin
echo 'ann:x:1000:1000::/home/ann:/bin/sh' >"$root/etc/passwd"
echo 'ann:x:1000:' >"$root/etc/group"
echo '127.0.0.1 localhost' >"$root/etc/hosts"
cp "$2" "$here"/{user,expect}.sh "$root/check"
for name in trusted unknown; do
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$name" -addext subjectAltName=DNS:localhost \
        -keyout "$root/check/$name.key" -out "$root/check/$name.crt" 2>/dev/null
done
cp "$root/check/trusted.crt" "$root/etc/pki/tls/certs/ca-bundle.crt"
chown -R 1000:1000 "$root"/{home/ann,check}

ip link set lo up
mount --bind "$root" "$root"
cd "$root"
mount -t proc proc proc
mount --rbind /sys sys
mount --rbind /dev dev
mount -t tmpfs tmpfs dev/shm
pivot_root . mnt
/bin/umount -l /mnt
/bin/su - ann -c 'sh /check/user.sh'
