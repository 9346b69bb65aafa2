// SPDX-License-Identifier: GPL-2.0-only OR MIT
//! bao-tree-oracle LEVEL bare|header: the outboard of standard input, for 2^LEVEL chunks a group.

use bao_tree::{io::outboard::PreOrderMemOutboard, BlockSize};
use std::io::{stdin, stdout, Read, Result, Write};

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let level: u8 = args[1].parse().expect("LEVEL is a number");
    let mut content: Vec<u8> = Vec::new();
    stdin().read_to_end(&mut content)?;

    let outboard = PreOrderMemOutboard::create(&content, BlockSize::from_chunk_log(level));
    if args[2] == "header" {
        stdout().write_all(&outboard.into_inner_with_prefix())
    } else {
        stdout().write_all(&outboard.data)
    }
}
