#!/bin/bash
# Rust and Cargo in /opt/rust. They link with Debian's compiler, so conda-forge's is left out.
conda_install /opt/rust --no-deps rust "rust-std-$(uname -m)-unknown-linux-gnu" libgcc libstdcxx libzlib
rm -rf /opt/rust/bin/{cargo-clippy,clippy-driver,rust-analyzer,rustdoc} /opt/rust/lib/lib{a,hwa,l,t,ub}san.*
/opt/rust/bin/cargo --version
