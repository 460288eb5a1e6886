//! What a command reads from a file or stdin.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use super::{
    args::{Once, Secret},
    secret,
};
use crate::{error::Fault, tool::MAX_PARAMETER_BYTES as MAX_BYTES};

/// Empty for a command that reads nothing.
pub fn read(command: &Once) -> Result<String, Fault> {
    match command {
        Once::Invoke { parameters: Some(text), .. } if text != "-" => Ok(text.clone()),
        Once::Invoke { parameters: Some(_), .. } => text_of("-".as_ref()),
        Once::Call(call) if call.arguments == ["-"] => text_of("-".as_ref()),
        Once::Import { file, .. } | Once::Run { file, .. } => text_of(file),
        Once::Secret(Secret::Set { name, surplus }) => {
            secret::check_name(name, surplus)?;
            if io::stdin().is_terminal() { ask_hidden(name) } else { text_of("-".as_ref()) }
        }
        _ => Ok(String::new()),
    }
}

fn ask_hidden(name: &str) -> Result<String, Fault> {
    let terminal = console::Term::stderr();
    let asked = terminal.write_str(&format!("Value of {name} (hidden): ")).and_then(|()| terminal.read_secure_line());
    asked.map_err(Fault::io("read", "the terminal".as_ref()))
}

pub fn text_of(path: &Path) -> Result<String, Fault> {
    let (source, name): (io::Result<Box<dyn Read>>, &Path) = match path.to_str() {
        Some("-") => (Ok(Box::new(io::stdin())), "stdin".as_ref()),
        _ => (File::open(path).map(|file| Box::new(file) as _), path),
    };
    let mut bytes = Vec::new();
    // One byte more than any tool takes, so that the tool is the one to refuse.
    source
        .and_then(|source| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(Fault::io("read", name))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) if bytes.len() <= MAX_BYTES => Err(Fault::new(
            "io_error",
            format!("{} is neither UTF-8 nor UTF-16 with a byte order mark", name.display()),
        )),
        (text, ..) => Ok(text.into_owned()),
    }
}
