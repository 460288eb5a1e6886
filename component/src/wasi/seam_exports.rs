//! Connects each export of `wit/seam` to its function.

use super::platform::context;
use crate::{
    bridge, edits, launch,
    seam::{
        About, Change, Commit, Connection, Engine, Finished, Followed, Form, Identity, Launch, Listing, Load, Pages,
        Pins, Rendered, Response, Route, Rpc, Setup, Survey,
        bindings::{self, exports::mcpo::seam as exported},
    },
    tools,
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

    fn prepare(
        name: String,
        entry: String,
        environment: Vec<(String, String)>,
        env_file: Vec<u8>,
        engine: Engine,
    ) -> Result<Setup, String> {
        launch::setup(&name, &entry, &environment, &env_file, engine).map_err(|error| error.message)
    }

    fn check_load(name: String) -> Load {
        launch::check_load(&context(), &name)
    }
}

impl exported::bridge::Guest for Component {
    fn next_page(page: String) -> Option<String> {
        bridge::next_page(&page)
    }

    fn publish(about: About, lists: Vec<Pages>, pins: Option<Pins>) -> Listing {
        bridge::publish(&about, &lists, pins.as_ref())
    }

    fn changes(approved: String, seen: String) -> Vec<Change> {
        bridge::changes(&approved, &seen)
    }

    fn fit(route: Route, body: Vec<u8>) -> Result<Rpc, Response> {
        bridge::fit(&route, &body)
    }

    fn render(method: String, answer: Result<String, String>, form: Form) -> Rendered {
        bridge::render(&method, answer, form)
    }

    fn render_lists(lists: Vec<Pages>, form: Form) -> Response {
        bridge::render_lists(&lists, form)
    }
}

impl exported::edits::Guest for Component {
    fn connect(content: Vec<u8>, connection: Connection) -> Result<Vec<u8>, String> {
        edits::connect(&content, &connection)
    }

    fn identify() -> Identity {
        edits::identify(&context())
    }

    fn switch(name: String, on: bool) -> String {
        tools::respond(tools::switch_server(&context(), &name, on))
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

impl exported::scripts::Guest for Component {
    fn present(finished: Finished) -> String {
        tools::respond(tools::script_result(&context(), finished))
    }
}
