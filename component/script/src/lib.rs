//! Runs a model's script in QuickJS. `wit/script/script.wit` lists all that it can reach.

#[cfg(target_family = "wasm")]
mod bindings;
#[cfg(target_family = "wasm")]
mod engine;
#[cfg(any(target_family = "wasm", test))]
mod text;
