//! Connects each export of `wit/seam` to its function.

use super::platform::context;
use crate::{
    edits, launch,
    seam::{
        Commit, Followed, Identity, Launch, Load, Survey,
        bindings::{self, exports::mcpo::seam as exported},
    },
};

struct Component;

#[allow(unsafe_code, reason = "generated")]
const _: () = {
    bindings::export!(Component with_types_in bindings);
};

impl exported::servers::Guest for Component {
    fn plan(config: Vec<u8>, environment: Vec<(String, String)>) -> Result<Vec<Launch>, String> {
        launch::plan(config, &environment)
    }

    fn check_load(name: String) -> Load {
        launch::check_load(&context(), &name)
    }
}

impl exported::edits::Guest for Component {
    fn identify() -> Identity {
        edits::identify(&context())
    }

    fn await_turn(wait_seconds: f64) -> Vec<String> {
        edits::await_turn(&context(), wait_seconds)
    }

    fn take_survey(report: String) -> Survey {
        edits::take_survey(&context(), &report)
    }

    fn follow(report: String, before: Survey, commit: Commit, wait_seconds: f64) -> Followed {
        edits::follow(&context(), report, before, &commit, wait_seconds)
    }
}
