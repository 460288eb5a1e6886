//! Connects each export of `wit/world.wit` to its function.

use super::{
    bindings::{self, Guest},
    platform::context,
};
use crate::tools::{self, respond};

struct Component;

#[allow(unsafe_code, reason = "generated")]
const _: () = {
    bindings::export!(Component with_types_in bindings);
};

impl Guest for Component {
    fn mcpo_search_tools(query: String, server: Option<String>, limit: Option<u32>) -> String {
        respond(tools::search_tools(&context(), &query, server.as_deref(), limit))
    }

    fn mcpo_call_tool(server: String, tool: String, arguments: Option<String>, timeout: Option<f64>) -> String {
        respond(tools::call_tool(&context(), &server, &tool, arguments.as_deref(), timeout))
    }

    fn mcpo_call_read_only_tool(
        server: String,
        tool: String,
        arguments: Option<String>,
        timeout: Option<f64>,
    ) -> String {
        respond(tools::call_tool(&context().read_only(), &server, &tool, arguments.as_deref(), timeout))
    }

    fn mcpo_read_result(id: String, pointer: Option<String>, offset: Option<u32>, max_chars: Option<u32>) -> String {
        respond(tools::read_result(&context(), &id, pointer.as_deref(), offset, max_chars))
    }

    fn mcpo_get_tool_schema(server: String, tool: String, max_chars: Option<u32>) -> String {
        respond(tools::get_tool_schema(&context(), &server, &tool, max_chars))
    }

    fn mcpo_list_tools(server: String, schemas: Option<bool>, total: Option<u32>, each: Option<u32>) -> String {
        respond(tools::list_tools(&context(), &server, schemas, total, each))
    }

    fn mcpo_list_servers(probe: Option<bool>) -> String {
        respond(tools::list_servers(&context(), probe))
    }

    fn mcpo_get_server(server: String, wait: Option<f64>) -> String {
        respond(tools::get_server(&context(), &server, wait))
    }

    fn mcpo_search_registry(query: String, limit: Option<u32>) -> String {
        respond(tools::search_registry(&context(), &query, limit))
    }

    fn mcpo_upsert_server(server: String, entry: String) -> String {
        respond(tools::upsert_server(&context(), &server, &entry))
    }

    fn mcpo_remove_server(server: String) -> String {
        respond(tools::remove_server(&context(), &server))
    }

    fn mcpo_import_servers(text: String, overwrite: Option<bool>) -> String {
        respond(tools::import_servers(&context(), &text, overwrite))
    }
}
