#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# make-images.sh BIN FOLDER: write FOLDER/images.tar.xz, which holds images and manifests
# that the blake3-verity in BIN has built, and the certificate that signed them.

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
	blake3-verity build folder "$name.img" --sign-key=key.pem --sign-cert=cert.pem "$@" >/dev/null
}
image plain
image fec --fec --panic-on-corruption --data-as=/dev/vda
image gpt --gpt --fec
image usr --gpt --usr --arch=arm64
image once --gpt --check-at-most-once

tar -cJf "$archive" --owner=0 --group=0 cert.pem ./*.img ./*.json
rm -r "$PWD"
