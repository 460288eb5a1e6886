//! Connects each export of the world `per-call` to its function.

use crate::{
    bridge, names, policy,
    seam::{
        Form, Rendered, Response, Route, Rpc, ToolFilter,
        per_call::{self, exports::mcpo::seam::call::Guest},
    },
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
        bridge::fit(&route, &body)
    }

    fn render(method: String, answer: Result<String, String>, form: Form) -> Rendered {
        bridge::render(&method, answer, form)
    }
}
