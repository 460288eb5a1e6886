//! Turns the documented functions of `wit/world.wit` into the table that `catalog.rs` includes.

use std::{env, error::Error, fmt::Write, fs, path::Path};

use wit_parser::{Function, Type, TypeDefKind, UnresolvedPackage, UnresolvedPackageGroup, WorldItem};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WIT: &str = "wit/world.wit";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={WIT}");
    let package = UnresolvedPackageGroup::parse(WIT, &fs::read_to_string(WIT)?)
        .map_err(|(sources, error)| error.render(&sources))?
        .main;
    let mut table = String::new();
    for item in package.worlds.iter().flat_map(|(_, world)| world.exports.values()) {
        if let WorldItem::Function(function) = item {
            table += &tool(&package, function)?;
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("tools.rs"), format!("&[{table}]"))?)
}

fn tool(package: &UnresolvedPackage, function: &Function) -> Result<String> {
    let (export, docs) = (&function.name, function.docs.contents.as_deref().unwrap_or_default());
    let line = |start: &str| {
        let rest = docs.lines().find_map(|line| line.trim().strip_prefix(start));
        rest.ok_or_else(|| format!("the docs of {export} lack a line that starts with {start:?}"))
    };
    let mut parameters = String::new();
    for parameter in &function.params {
        let (kind, required) = match parameter.ty {
            Type::Id(id) => match package.types[id].kind {
                TypeDefKind::Option(kind) => (kind, false),
                _ => return Err(format!("{export} has a parameter that is not a scalar or an option").into()),
            },
            kind => (kind, true),
        };
        let (name, description) = (parameter.name.replace('-', "_"), line(&format!("- `{}`: ", parameter.name))?);
        write!(parameters, "Parameter {{ name: {name:?}, description: {description:?}, ")?;
        write!(parameters, "kind: Kind::{kind:?}, required: {required} }},")?;
    }
    let description = docs.lines().map(str::trim).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    let (name, access) = (export.replace('-', "_"), line("Access: ")?);
    Ok(format!(
        "Tool {{ name: {name:?}, export: {export:?}, description: {description:?}, \
         access: Access::{access}, parameters: &[{parameters}] }},"
    ))
}
