//! Gives the main thread 8 MiB of stack on Windows, as Unix does. The default there is too small for a debug build.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=host/build.rs");
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "msvc");
        let flag = if is_msvc { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{}", 8 << 20);
    }
}
