//! The core of an agent that serves several users: it offers each the tools that they may use, and
//! runs what their model picks.
//!
//! With a gateway running: `cargo run --example agent -- current time`

use mcpo_tools::{McpoTools, Privilege, Settings};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mcpo = McpoTools::new(Settings::from_env()?).await?;

    for tool in mcpo_tools::tools().iter().filter(|tool| !tool.is_gated()) {
        let definition =
            json!({ "name": tool.name(), "description": tool.description(), "input_schema": tool.input_schema() });
        println!("offer: {definition}");
    }

    let query = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
    let picked = [
        ("mcpo_search_tools", json!({ "query": query, "limit": 3 }), Privilege::None),
        // Refused, since this user lacks the privilege. An administrator's call would pass `UnsandboxedExec`.
        ("mcpo_remove_server", json!({ "server_name": "time" }), Privilege::None),
    ];
    let tasks = picked.map(|(tool, parameters, privilege)| {
        let mcpo = mcpo.clone();
        tokio::spawn(async move { mcpo.invoke(tool, &parameters.to_string(), privilege).await })
    });
    for task in tasks {
        let outcome = task.await?;
        println!("{}: {}", outcome.error_code().unwrap_or("result"), outcome.as_json());
    }
    Ok(())
}
