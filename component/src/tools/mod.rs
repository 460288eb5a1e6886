//! One function for each exported tool. Each checks its errors in the documented order.

mod amend_config;
mod call_tool;
mod capped;
mod get_server;
mod get_tool_schema;
mod images;
mod import_servers;
mod list_servers;
mod list_tools;
mod placement;
mod read_result;
mod remove_server;
mod script_result;
mod search_registry;
mod search_tools;
mod switch_server;
mod trust;
mod upsert_server;

use mcpo_tools_shared::Result;
use serde::Serialize;

use crate::json;

pub use self::{
    amend_config::{amend_config, stored_entry},
    call_tool::call_tool,
    get_server::get_server,
    get_tool_schema::get_tool_schema,
    import_servers::import_servers,
    list_servers::list_servers,
    list_tools::list_tools,
    read_result::read_result,
    remove_server::remove_server,
    script_result::script_result,
    search_registry::search_registry,
    search_tools::search_tools,
    switch_server::switch_server,
    upsert_server::upsert_server,
};
pub(crate) use self::{
    list_servers::warnings as config_warnings, placement::Placement, search_registry::registry_server, trust::Trust,
};

/// A tool's result or error as JSON text.
pub fn respond<T: Serialize>(outcome: Result<T>) -> String {
    match outcome {
        Ok(result) => json::to_string(&result),
        Err(error) => json::to_string(&error),
    }
}
