#!/usr/bin/env bash
# Makes the images NAME:build, NAME:runtime and NAME:minio of this machine's own programs, in place
# of those that the Dockerfile and docker-compose.yml pull. They, and all that is built on them,
# have the label pubgate.test=NAME.
#
#   stand-ins.sh NAME PUBGATE MINIO MC
set -euo pipefail
name=$1 pubgate=$2 minio=$3 mc=$4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022

# libraries_of PROGRAM
libraries_of() {
  for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do
    install -D "$library" "$root$library"
  done
}

# program PATH
program() {
  install -D "$1" "$root/bin/${2:-$(basename "$1")}"
  libraries_of "$1"
}

# finish [DOCKERFILE INSTRUCTION]
finish() {
  tar -C "$root" -c . | docker import --change "LABEL pubgate.test=$name" \
    --change 'ENV PATH=/usr/local/bin:/bin' ${1:+--change "$1"} - "$name:$(basename "$root")"
}

root=$scratch/runtime
libraries_of "$pubgate"
finish

root=$scratch/build
for tool in sh install mkdir rm; do program "$(type -P $tool)"; done
install -D "$pubgate" "$root/built/pubgate"
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
install /dev/stdin "$root/bin/cargo" <<'END'
#!/bin/sh -e
[ "$*" = "install --locked --path gateway --root /out" ]
[ -f Cargo.lock ]
[ -f gateway/src/main.rs ]
install -D /built/pubgate /out/bin/pubgate
END
finish

root=$scratch/minio
program "$(type -P sh)"
program "$minio" minio
program "$mc" mc
install -d "$root/root" "$root/tmp"
finish 'ENTRYPOINT ["minio"]'
