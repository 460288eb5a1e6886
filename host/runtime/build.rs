//! Turns the documented functions of `wit/world.wit` into Rust: the table of tools, and for each
//! tool a struct of its parameters. The script also fingerprints and compiles the embedded wasm.

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    hash::{DefaultHasher, Hasher},
    path::Path,
};

use wit_parser::{Function, Type, TypeDefKind, UnresolvedPackage, UnresolvedPackageGroup, WorldItem};

#[cfg(feature = "precompile")]
#[path = "src/sandbox/codegen.rs"]
mod codegen;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WIT: &str = "../../wit/world.wit";

struct Tool {
    export: String,
    description: String,
    access: String,
    parameters: Vec<Parameter>,
}

struct Parameter {
    name: String,
    description: String,
    kind: Type,
    required: bool,
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={WIT}");
    let group = UnresolvedPackageGroup::parse(WIT, &fs::read_to_string(WIT)?);
    let package = group.map_err(|(sources, error)| error.render(&sources))?.main;
    let mut tools = Vec::new();
    for item in package.worlds.iter().flat_map(|(_, world)| world.exports.values()) {
        if let WorldItem::Function(function) = item {
            tools.push(read_tool(&package, function)?);
        }
    }
    let folder = env::var("OUT_DIR")?;
    fs::write(Path::new(&folder).join("tools.rs"), table(&tools)?)?;
    fs::write(Path::new(&folder).join("requests.rs"), requests(&tools)?)?;
    for name in ["bundled", "per_call", "script"] {
        let path = format!("../wasm/{name}.wasm");
        let wasm = fs::read(&path)?;
        println!("cargo::rerun-if-changed={path}");
        println!("cargo::rustc-env=FINGERPRINT_{name}={:016x}", fingerprint(&wasm));
        fs::write(Path::new(&folder).join(format!("{name}.cwasm")), precompile(&wasm)?)?;
    }
    Ok(())
}

/// The fingerprint names the file's compiled code. Taken at run time, it would page in all of the wasm for each command.
fn fingerprint(wasm: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(wasm);
    hasher.finish()
}

/// For most processors of the kind, and not just for this one, since a binary may be copied.
#[cfg(feature = "precompile")]
fn precompile(wasm: &[u8]) -> Result<Vec<u8>> {
    let target = env::var("TARGET")?;
    if target != env::var("HOST")? {
        return Ok(Vec::new());
    }
    let mut config = codegen::config(cfg!(windows));
    config.target(&target)?;
    if cfg!(target_arch = "x86_64") {
        #[expect(unsafe_code, reason = "wasmtime checks the processor when it loads the code")]
        unsafe {
            config.cranelift_flag_enable("x86-64-v3");
        }
    }
    Ok(wasmtime::Engine::new(&config)?.precompile_component(wasm)?)
}

#[cfg(not(feature = "precompile"))]
fn precompile(_: &[u8]) -> Result<Vec<u8>> {
    Ok(Vec::new())
}

fn read_tool(package: &UnresolvedPackage, function: &Function) -> Result<Tool> {
    let export = function.name.clone();
    let docs = function.docs.contents.as_deref().unwrap_or_default();
    let line_after = |start: &str| match docs.lines().find_map(|line| line.trim().strip_prefix(start)) {
        Some(rest) => Ok(rest.to_owned()),
        None => Err(format!("the docs of {export} lack a line that starts with {start:?}")),
    };
    let mut parameters = Vec::new();
    for parameter in &function.params {
        let (kind, required) = match parameter.ty {
            Type::Id(id) => match package.types[id].kind {
                TypeDefKind::Option(kind) => (kind, false),
                _ => return Err(format!("{export} has a parameter that is not a scalar or an option").into()),
            },
            kind => (kind, true),
        };
        let description = line_after(&format!("- `{}`: ", parameter.name))?;
        parameters.push(Parameter { name: parameter.name.replace('-', "_"), description, kind, required });
    }
    let first_paragraph: Vec<_> = docs.lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
    let access = line_after("Access: ")?;
    Ok(Tool { export, description: first_paragraph.join(" "), access, parameters })
}

fn table(tools: &[Tool]) -> Result<String> {
    let mut code = String::from("&[");
    for Tool { export, description, access, parameters } in tools {
        let name = export.replace('-', "_");
        write!(code, "Tool {{ name: {name:?}, export: {export:?}, description: {description:?}, ")?;
        write!(code, "access: Access::{access}, parameters: &[")?;
        for Parameter { name, description, kind, required } in parameters {
            write!(code, "Parameter {{ name: {name:?}, description: {description:?}, ")?;
            write!(code, "kind: Kind::{kind:?}, required: {required} }},")?;
        }
        code += "] },";
    }
    Ok(code + "]")
}

fn requests(tools: &[Tool]) -> Result<String> {
    let mut code = String::new();
    for (index, tool) in tools.iter().enumerate() {
        let words = tool.export.split('-').skip(1);
        let name: String = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        let mut fields = String::new();
        let mut values = String::new();
        for Parameter { name, kind, required, .. } in &tool.parameters {
            let scalar = if *kind == Type::String { "String".into() } else { format!("{kind:?}").to_lowercase() };
            let kind = if *required { scalar } else { format!("Option<{scalar}>") };
            write!(fields, "pub {name}: {kind},")?;
            write!(values, "self.{name}.into_val(),")?;
        }
        writeln!(code, "#[allow(dead_code)] #[derive(Default)] pub struct {name} {{ {fields} }}")?;
        writeln!(code, "impl Request for {name} {{")?;
        writeln!(code, "fn tool() -> &'static Tool {{ &tools()[{index}] }}")?;
        writeln!(code, "fn into_values(self) -> Vec<Val> {{ vec![{values}] }} }}")?;
    }
    Ok(code)
}
