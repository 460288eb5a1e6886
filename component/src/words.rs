//! What hints call things: a model calls tools, and a person runs commands.
//!
//! A hint takes these words as it is put together. Nothing is replaced in finished text, so a name,
//! signature, message or path from outside is never altered.

use crate::internal::Reader;

pub struct Words {
    pub search: &'static str,
    pub get_schema: &'static str,
    pub list_servers: &'static str,
    pub get_server: &'static str,
    pub call: &'static str,
    pub read_result: &'static str,
    pub run_script: &'static str,
    pub upsert: &'static str,
    pub import: &'static str,
    pub timeout: &'static str,
    pub wait: &'static str,
    pub overwrite: &'static str,
    /// How to switch a server on.
    pub enable: &'static str,
    /// The verb for saving an entry over another, at the start of a sentence.
    pub replace: &'static str,
}

pub const FOR_MODELS: Words = Words {
    search: "mcpo_search_tools",
    get_schema: "mcpo_get_tool_schema",
    list_servers: "mcpo_list_servers",
    get_server: "mcpo_get_server",
    call: "mcpo_call_tool",
    read_result: "mcpo_read_result",
    run_script: "mcpo_run_script",
    upsert: "mcpo_upsert_server",
    import: "mcpo_import_servers, or to `mcpo-tools import`",
    timeout: "timeout_seconds",
    wait: "wait_seconds",
    overwrite: "overwrite",
    enable: "upsert the entry without disabled",
    replace: "Upsert",
};

const FOR_PEOPLE: Words = Words {
    search: "`mcpo-tools search`",
    get_schema: "`mcpo-tools schema`",
    list_servers: "`mcpo-tools servers`",
    get_server: "`mcpo-tools show`",
    call: "`mcpo-tools call`",
    read_result: "`mcpo-tools invoke mcpo_read_result`",
    run_script: "`mcpo-tools run`",
    upsert: "`mcpo-tools add`",
    import: "`mcpo-tools import`",
    timeout: "--timeout",
    wait: "--wait",
    overwrite: "`mcpo-tools import` with --overwrite",
    enable: "run `mcpo-tools enable` with its name",
    replace: "Replace",
};

impl Words {
    pub fn of(reader: Reader) -> &'static Self {
        match reader {
            Reader::Model => &FOR_MODELS,
            Reader::Person => &FOR_PEOPLE,
        }
    }
}
