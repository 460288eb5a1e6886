//! Connects the world `script` to the engine.
#![allow(unsafe_code, missing_docs, clippy::all, reason = "generated")]

use crate::engine;

wit_bindgen::generate!({ path: "../../wit/script", world: "script" });

struct Component;

export!(Component);

impl Guest for Component {
    fn start(source: String) -> Step {
        engine::start(&source)
    }

    fn fire_timer() -> Step {
        engine::fire_timer()
    }

    fn answer(ticket: u32, outcome: String) -> Step {
        engine::answer(ticket, &outcome)
    }
}

/// The one function that QuickJS's C library needs from outside.
#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    now()
}
