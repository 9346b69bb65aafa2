// SPDX-License-Identifier: GPL-2.0-only OR MIT
//! Plonky3's BLAKE3, which hashes a batch of messages that lie end to end, with no salt.

use std::slice;

use p3_blake3::Blake3;
use p3_symmetric::CryptographicHasher;

/// The start of a struct work, which work.h explains.
#[repr(C)]
pub struct Work {
    input: *const u8,
    out: *mut [u8; 32],
    length: usize,
    salt: usize,
    messages: usize,
}

#[no_mangle]
pub unsafe extern "C" fn p3(w: &Work) {
    Blake3.hash_many(
        slice::from_raw_parts(w.input, w.length * w.messages),
        slice::from_raw_parts_mut(w.out, w.messages),
    );
}
