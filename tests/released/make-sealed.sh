#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# make-sealed.sh BIN FOLDER: write FOLDER/images.tar.xz, which holds images with sealed
# manifests that the blake3-verity in BIN has built, and the certificate that signed them.

set -eu
PATH=$(realpath "$1"):$PATH
archive=$(realpath "$2")/images.tar.xz
cd "$(mktemp -d)"

mkdir folder
seq 3000 >folder/numbers
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=released -keyout key.pem -out cert.pem

image() {
	name=$1
	shift
	blake3-verity build folder "$name.img" "$@" >/dev/null
}
signed() {
	image "$@" --sign-key=key.pem --sign-cert=cert.pem
}
image plain
image gpt --gpt
image gpt-target --gpt --target=verity
signed signed
signed fec --fec --panic-on-corruption
signed gpt-fec --gpt --fec
signed usr --gpt --usr --arch=arm64 --sector-size=4096
signed once --check-at-most-once
signed target --target=verity
signed target0 --target=verity --format=0

tar -cJf "$archive" --owner=0 --group=0 cert.pem ./*.img ./*.json
rm -r "$PWD"
