//! Connects each export of the world `per-call` to its function.

use crate::{
    internal::{
        Form, Rendered, Response, Route, Rpc, ToolFilter,
        per_call::{self, exports::mcpo::internal::call::Guest},
    },
    names, policy, translate,
};

struct Component;

#[allow(unsafe_code, reason = "generated")]
const _: () = {
    per_call::export!(Component with_types_in per_call);
};

impl Guest for Component {
    fn allows(filter: ToolFilter, tool: String, is_read_only: bool) -> bool {
        policy::ToolGate::new(&filter).shows(&tool, is_read_only)
    }

    fn needs_approval(tool: String, ask_tools: Vec<String>, may_write: bool, read_only_tools: Vec<String>) -> bool {
        policy::matches_any(&ask_tools, &tool) || (may_write && !names::matches_exactly(&read_only_tools, &tool))
    }

    fn fit(route: Route, body: Vec<u8>) -> Result<Rpc, Response> {
        translate::fit(&route, &body)
    }

    fn render(method: String, answer: Result<String, String>, form: Form) -> Rendered {
        translate::render(&method, answer, form)
    }
}
