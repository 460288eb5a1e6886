//! `add`, `remove`, `import` and `install`.

use serde_json::{Map, Value, json};

use super::{Result, Session, args::Add, browse::state_of, output, usage};
use crate::{outcome::Fault, terminal};

impl Session {
    pub(super) async fn add(&self, add: Add) -> Result {
        let (program, args) = add.command.split_first().unzip();
        let members = [
            ("type", add.transport.map(Value::from)),
            ("url", add.url.map(Value::from)),
            ("headers", pairs(&add.header, "--header", &[':', '='])?),
            ("command", program.map(|program| program.as_str().into())),
            ("args", args.filter(|args| !args.is_empty()).map(Value::from)),
            ("env", pairs(&add.env, "--env", &['='])?),
        ];
        let entry: Value = members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        let parameters = json!({ "server_name": add.name, "server_config_json": entry });
        self.present("mcpo_upsert_server", parameters, |report: Value| {
            let verb = match report["action"].as_str() {
                Some("added") => "Added",
                Some("updated") => "Updated",
                _ => "Kept",
            };
            let state = report.get("state").map(|_| format!(": {}", state_of(&report))).unwrap_or_default();
            output::line(format!("{verb} {} in {}{state}", terminal::line(&add.name), text(&report["path"])))?;
            remarks(&report);
            Ok(())
        })
        .await
    }

    pub(super) async fn remove(&self, server: &str) -> Result {
        self.present("mcpo_remove_server", json!({ "server_name": server }), |report: Value| {
            output::line(format!("Removed {} from {}", terminal::line(server), text(&report["path"])))?;
            remarks(&report);
            Ok(())
        })
        .await
    }

    pub(super) async fn import(&self, config: String, overwrite: bool) -> Result {
        self.present(
            "mcpo_import_servers",
            json!({ "config_text": config, "overwrite": overwrite }),
            |report: Value| {
                let dry_run = self.host.options.dry_run;
                for name in items(&report["imported"]) {
                    let state = report["states"][name.as_str().unwrap_or_default()].as_str();
                    let state = state.map(|state| format!(": {}", output::state(state))).unwrap_or_default();
                    output::line(format!(
                        "{} {}{state}",
                        if dry_run { "Would import" } else { "Imported" },
                        text(name)
                    ))?;
                }
                for skipped in items(&report["skipped"]) {
                    output::line(format!("Skipped {}: {}", text(&skipped["name"]), text(&skipped["reason"])))?;
                }

                remarks(&report);
                Ok(())
            },
        )
        .await
    }

    pub(super) async fn install(&self, package_spec: Option<String>) -> Result {
        self.present("mcpo_install_runtime", json!({ "package_spec": package_spec }), |report: Value| {
            output::line(format!("mcpo {} runs in {}", text(&report["mcpo_version"]), text(&report["python"])))
        })
        .await
    }
}

fn text(value: &Value) -> String {
    terminal::line(value.as_str().unwrap_or_default()).into_owned()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn remarks(report: &Value) {
    for (key, label) in [("changes", "changed"), ("warnings", "warning")] {
        items(&report[key]).for_each(|line| output::remark(label, &output::for_people(&text(line))));
    }
    for key in ["reason", "stderr_tail"] {
        report[key].as_str().filter(|text| !text.is_empty()).inspect(|text| output::remark(key, text));
    }
    if report["state"] != "ready" || report["restart_required"] == true {
        output::hint(&text(&report["hint"]));
    }
}

/// `None` if there are none. Values may be secrets, so the error quotes nothing.
fn pairs(given: &[String], flag: &str, separators: &[char]) -> std::result::Result<Option<Value>, Fault> {
    let pair = |pair: &String| {
        let (name, value) = pair.split_once(separators)?;
        Some((name.trim().to_owned(), if separators.contains(&':') { value.trim() } else { value }.into()))
    };
    let pairs: Option<Map<_, _>> = given.iter().map(pair).collect();
    let pairs = pairs.ok_or_else(|| usage(format!("{flag} takes NAME{}VALUE", separators[0])))?;
    Ok((!pairs.is_empty()).then(|| pairs.into()))
}
