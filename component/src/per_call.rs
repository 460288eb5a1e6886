//! Connects each export of the world `per-call` to its function.

use crate::{
    internal::{
        Form, Rendered, Response, Route, Rpc,
        per_call::{self, exports::mcpo::internal::call::Guest},
    },
    translate,
};

struct Component;

#[allow(unsafe_code, reason = "generated")]
const _: () = {
    per_call::export!(Component with_types_in per_call);
};

impl Guest for Component {
    fn fit(route: Route, body: Vec<u8>, refuses_unknown: bool) -> Result<Rpc, Response> {
        translate::fit(&route, &body, refuses_unknown)
    }

    fn check_arguments(spec: Vec<u8>, tool: String, body: Vec<u8>) -> Result<(), Response> {
        translate::check_arguments(&spec, &tool, &body)
    }

    fn render(method: String, answer: Result<String, String>, form: Form) -> Rendered {
        translate::render(&method, answer, form)
    }
}
