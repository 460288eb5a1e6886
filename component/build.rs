//! Writes the `package-docs` section, from which other hosts read the tools' descriptions.

use std::{env, error::Error, fs, path::Path};

use serde_json::{Map, json};
use wit_parser::{UnresolvedPackageGroup, WorldItem};

const WIT: &str = "../wit/world.wit";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={WIT}");
    let group = UnresolvedPackageGroup::parse(WIT, &fs::read_to_string(WIT)?)
        .map_err(|(sources, error)| error.render(&sources))?;
    let mut worlds = group.main.worlds.iter().map(|(_, world)| world);
    let tools = worlds.find(|world| world.name == "tools").ok_or("no world `tools`")?;

    let mut exports = Map::new();
    for item in tools.exports.values() {
        if let WorldItem::Function(tool) = item {
            let docs = tool.docs.contents.as_deref().unwrap_or_default();
            let docs = docs.split("\n\nAccess:").next();
            exports.insert(tool.name.clone(), json!({ "docs": docs }));
        }
    }
    // A built component's world is always `root`; jco fails on any other key.
    let docs = json!({ "worlds": { "root": { "func_exports": exports } } });
    let section = Path::new(&env::var("OUT_DIR")?).join("package-docs");
    Ok(fs::write(section, format!("\x01{docs}"))?)
}
