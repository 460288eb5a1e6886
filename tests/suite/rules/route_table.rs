//! A new route fails these tests until a table says how the property test covers it, or why no rule applies.

use std::{collections::BTreeSet, fs};

use super::routes::Route::{
    self, Listed, McpSession, McpStateless, Page, Plain, Script, Serve, ServeHttp, ServeServer, SetMcp, SetOpenApi,
    SetSearch,
};
use crate::support::{ROOT, files_in};

/// The first argument of each `.route(`. A pattern with no `Route` neither lists nor calls a server's tools.
const PATTERNS: [(&str, &[Route]); 23] = [
    ("/{server}/{*name}", &[Plain]),
    ("/@mcp/{server}", &[McpSession, McpStateless, ServeServer]),
    ("/@page/api", &[Page]),
    (r#"&format!("/{}""#, &[ServeHttp]),
    ("/openapi.json", &[]),
    ("/docs", &[]),
    ("/@client", &[]),
    ("/@answers/{id}", &[]),
    ("/@instances", &[]),
    ("/metrics", &[]),
    ("HEALTH", &[]),
    ("READY", &[]),
    ("/@page/enter", &[]),
    ("/@page/leave", &[]),
    ("/@page/{name}", &[]),
    ("/@page/login", &[]),
    ("provider_login::REDIRECT_PATH", &[]),
    ("sign_ins::REDIRECT_PATH", &[]),
    ("protected::METADATA", &[]),
    (r#"&format!("{}/{{*resource}}""#, &[]),
    ("/@tools/{set}/mcp", &[SetMcp]),
    ("/@tools/{set}/openapi.json", &[SetOpenApi]),
    ("/@tools/{set}/{tool}", &[SetOpenApi, SetSearch]),
];

/// The tools of our own through which the property test calls.
const CALLING_TOOLS: [(&str, &[Route]); 2] =
    [("mcpo_call_tool", &[Serve, ServeHttp, Listed, SetSearch]), ("mcpo_run_script", &[Script])];

/// The first is a narrower `mcpo_call_tool`, which `changed_tools` tests. The rest call no tool of a server.
const OTHER_TOOLS: [&str; 12] = [
    "mcpo_call_read_only_tool",
    "mcpo_search_tools",
    "mcpo_read_result",
    "mcpo_get_tool_schema",
    "mcpo_list_tools",
    "mcpo_list_servers",
    "mcpo_get_server",
    "mcpo_search_registry",
    "mcpo_upsert_server",
    "mcpo_remove_server",
    "mcpo_import_servers",
    "mcpo_install_runtime",
];

#[test]
fn each_http_route_is_in_the_table() {
    let files = ["host/gateway/src", "host/src/serve"].into_iter().flat_map(files_in);
    let sources =
        files.filter(|file| file.ends_with(".rs")).map(|file| fs::read_to_string(format!("{ROOT}/{file}")).unwrap());
    let sources: String = sources.filter(|source| source.contains("axum")).collect();
    let declared =
        sources.split(".route(").skip(1).map(|rest| rest.split(',').next().unwrap().trim().trim_matches('"'));
    assert_eq!(BTreeSet::from_iter(declared), BTreeSet::from(PATTERNS.map(|(pattern, _)| pattern.trim_matches('"'))));
}

#[test]
fn each_tool_of_ours_is_in_a_table() {
    let considered = CALLING_TOOLS.iter().map(|(name, _)| *name).chain(OTHER_TOOLS);
    assert_eq!(BTreeSet::from_iter(mcpo_tools::tools().iter().map(|tool| tool.name())), considered.collect());
}

#[test]
fn the_property_test_takes_each_route_of_the_tables() {
    let named = PATTERNS.iter().chain(&CALLING_TOOLS).flat_map(|(_, routes)| routes.iter().copied());
    assert_eq!(BTreeSet::from_iter(named), BTreeSet::from(Route::ALL));
}
