//! Connects each export of the world `per-call` to its function.

use crate::{
    internal::{
        Form, HttpRequest, Rendered, Response, Route, Rpc,
        per_call::{self, exports::mcpo::internal::call::Guest},
    },
    rest, translate,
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

    fn make_request(operation: String, params: String) -> Result<HttpRequest, String> {
        rest::make_request(&operation, &params).map_err(|problem| rest::failure(&problem))
    }

    fn read_response(status: u16, headers: Vec<(String, String)>, body: Vec<u8>) -> String {
        rest::read_response(status, &headers, &body)
    }

    fn render(method: String, answer: Result<String, String>, form: Form) -> Rendered {
        translate::render(&method, answer, form)
    }
}
