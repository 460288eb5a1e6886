//! Turns VS Code's sandbox into `confine`.

use mcpo_tools_shared::Result;
use serde_json::{Value, json};

use super::places;
use crate::config::{
    entry::{draft::Draft, keys, kind::ServerKind},
    strings::{invalid, items},
};

/// VS Code's sandbox lets a server read all but what it denies. `confine` is stricter, and needs each host's ports.
pub fn carry(draft: &mut Draft, config: &Value, project: Option<&str>) -> Result<()> {
    match keys::kind_in(&draft.entry) {
        Ok(ServerKind::Local) if draft.entry.get("sandboxEnabled") == Some(&json!(true)) => {}
        Ok(ServerKind::Local | ServerKind::Remote | ServerKind::Rest) | Err(_) => return Ok(()),
    }
    let mut rules = json!([draft.entry.get("sandbox"), config["sandbox"]]);
    places::fill_placeholders(&mut rules, project, false)?;
    let all =
        |pointer| items(&rules).filter_map(|rules| rules.pointer(pointer)).flat_map(items).cloned().collect::<Vec<_>>();
    if !all("/network/allowedDomains").is_empty() {
        return Err(invalid(
            "its sandbox allows only some domains, on every port: list them with their ports in confine.network",
        ));
    }
    let mut write = all("/filesystem/allowWrite");
    let denies = !all("/filesystem/denyRead").is_empty() || !all("/filesystem/denyWrite").is_empty();
    if denies {
        return Err(invalid("its sandbox denies some paths, and confine can only list those that are allowed"));
    }
    if let Some(project) = project {
        write.iter_mut().for_each(|path| places::anchor(path, project));
    } else if write.iter().filter_map(Value::as_str).any(|path| !places::is_anchored(path)) {
        return Err(invalid(
            "its sandbox has a path within a project: import the file itself, with `mcpo-tools import`",
        ));
    }
    draft.entry.retain(|key, _| key != "sandbox" && key != "sandboxEnabled");
    draft.entry.insert("confine".into(), json!({ "write": write, "network": false }));
    draft.note("turned its sandbox into confine, under which it reads only what is listed");
    Ok(())
}
