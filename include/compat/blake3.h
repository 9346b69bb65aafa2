/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * For programs that were written for the BLAKE3 team's C library.  Build them with
 * "pkg-config libkblake3-compat", and they hash with libkblake3.
 *
 * The symbols have names of their own, so a process may hold both libraries.
 * A hasher from one must not be passed to the other.
 *
 * checkpatch: ignore PREFER_KERNEL_TYPES,NEW_TYPEDEFS
 */
#ifndef KBLAKE3_COMPAT_BLAKE3_H
#define KBLAKE3_COMPAT_BLAKE3_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release of that library whose calls these are. */
#define BLAKE3_VERSION_STRING	"1.8.2"

#define BLAKE3_OUT_LEN		32
#define BLAKE3_KEY_LEN		32
#define BLAKE3_BLOCK_LEN	64
#define BLAKE3_CHUNK_LEN	1024
#define BLAKE3_MAX_DEPTH	54

/* It holds no pointer, and may be copied. */
typedef struct {
	uint64_t opaque[238];
} blake3_hasher;

#define blake3_version				kblake3_version
#define blake3_hasher_init			kblake3_hasher_init
#define blake3_hasher_init_keyed		kblake3_hasher_init_keyed
#define blake3_hasher_init_derive_key		kblake3_hasher_init_derive_key
#define blake3_hasher_init_derive_key_raw	kblake3_hasher_init_derive_key_raw
#define blake3_hasher_update			kblake3_hasher_update
#define blake3_hasher_update_tbb		kblake3_hasher_update_tbb
#define blake3_hasher_finalize			kblake3_hasher_finalize
#define blake3_hasher_finalize_seek		kblake3_hasher_finalize_seek
#define blake3_hasher_reset			kblake3_hasher_reset

const char *blake3_version(void);
void blake3_hasher_init(blake3_hasher *hasher);
void blake3_hasher_init_keyed(blake3_hasher *hasher, const uint8_t key[BLAKE3_KEY_LEN]);
void blake3_hasher_init_derive_key(blake3_hasher *hasher, const char *context);
void blake3_hasher_init_derive_key_raw(blake3_hasher *hasher, const void *context, size_t len);
void blake3_hasher_update(blake3_hasher *hasher, const void *in, size_t len);
/* This uses threads of our own, and does not need oneTBB. */
void blake3_hasher_update_tbb(blake3_hasher *hasher, const void *in, size_t len);
/* After these two, more input may be added. */
void blake3_hasher_finalize(const blake3_hasher *hasher, uint8_t *out, size_t len);
void blake3_hasher_finalize_seek(const blake3_hasher *hasher, uint64_t offset, uint8_t *out,
				 size_t len);
/* Drop the input, and keep the mode and the key. */
void blake3_hasher_reset(blake3_hasher *hasher);

#ifdef __cplusplus
}
#endif

#endif /* KBLAKE3_COMPAT_BLAKE3_H */
