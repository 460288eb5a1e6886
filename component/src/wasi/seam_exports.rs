//! Connects each export of `wit/seam` to its function.

use super::platform::context;
use crate::{
    bridge, edits, launch,
    seam::{
        About, Commit, Engine, Followed, Form, Identity, Launch, Listing, Load, Rendered, Response, Route, Rpc, Survey,
        bindings::{self, exports::mcpo::seam as exported},
    },
};

struct Component;

#[allow(unsafe_code, reason = "generated")]
const _: () = {
    bindings::export!(Component with_types_in bindings);
};

impl exported::servers::Guest for Component {
    fn plan(config: Vec<u8>, environment: Vec<(String, String)>, engine: Engine) -> Result<Vec<Launch>, String> {
        launch::plan(config, &environment, engine)
    }

    fn check_load(name: String) -> Load {
        launch::check_load(&context(), &name)
    }
}

impl exported::bridge::Guest for Component {
    fn next_page(page: String) -> Option<String> {
        bridge::next_page(&page)
    }

    fn publish(about: About, pages: Vec<String>) -> Listing {
        bridge::publish(&about, &pages)
    }

    fn fit(route: Route, body: Vec<u8>) -> Result<Rpc, Response> {
        bridge::fit(&route, &body)
    }

    fn render(answer: Result<String, String>, form: Form) -> Rendered {
        bridge::render(answer, form)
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
