//! What a command reads from a file or stdin.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use mcpo_tools_runtime::tool::MAX_PARAMETER_BYTES as MAX_BYTES;
use mcpo_tools_shared::{
    Code, Error,
    secrets::{MAX_NAME_CHARS, is_valid_name},
};

use super::args::{OneShot, Secret};

/// Empty for a command that reads nothing.
pub fn read(command: &OneShot) -> Result<String, Error> {
    match command {
        OneShot::Invoke { parameters: Some(text), .. } if text != "-" => Ok(text.clone()),
        OneShot::Invoke { parameters: Some(_), .. } => text_of("-".as_ref()),
        OneShot::Call(call) if call.arguments == ["-"] => text_of("-".as_ref()),
        OneShot::Import { file: Some(file), .. } | OneShot::Run { file, .. } => text_of(file),
        OneShot::Secret(Secret::Set { name, surplus, .. }) => {
            check_secret_name(name, surplus)?;
            if io::stdin().is_terminal() {
                ask(&format!("Value of {name} (hidden): "), true)
            } else {
                text_of("-".as_ref())
            }
        }
        _ => Ok(String::new()),
    }
}

/// Runs before the prompt for a value. A wrong name may be `NAME=value`, so the error does not quote the name.
fn check_secret_name(name: &str, surplus: &[String]) -> Result<(), Error> {
    if is_valid_name(name) && name.len() <= MAX_NAME_CHARS && surplus.is_empty() {
        return Ok(());
    }
    let error = Error::usage(format!("give only a name, of up to {MAX_NAME_CHARS} letters, digits and _-."));
    Err(error
        .hint("The value comes from a prompt or stdin, since a command line is seen by `ps` and kept by your shell."))
}

fn ask(input_request: &str, is_hidden: bool) -> Result<String, Error> {
    let terminal = console::Term::stderr();
    let read = |()| {
        if is_hidden { terminal.read_secure_line() } else { io::stdin().lines().next().unwrap_or(Ok(String::new())) }
    };
    terminal.write_str(input_request).and_then(read).map_err(Error::io("read", "the terminal"))
}

/// Asks at the terminal, on a thread of its own so that Ctrl-C still works.
pub async fn answer(input_request: String, is_hidden: bool) -> Result<String, Error> {
    tokio::task::spawn_blocking(move || ask(&input_request, is_hidden)).await.map_err(Error::internal)?
}

pub async fn confirm(input_request: String) -> Result<bool, Error> {
    Ok(["y", "yes"].contains(&answer(format!("{input_request} [y/N] "), false).await?.trim().to_lowercase().as_str()))
}

pub fn text_of(path: &Path) -> Result<String, Error> {
    let (source, name): (io::Result<Box<dyn Read>>, &Path) = match path.to_str() {
        Some("-") => (Ok(Box::new(io::stdin())), "stdin".as_ref()),
        _ => (File::open(path).map(|file| Box::new(file) as _), path),
    };
    let mut bytes = Vec::new();
    // One byte more than any tool takes, so that the tool is the one to refuse.
    source
        .and_then(|source| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(Error::io("read", name))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) if bytes.len() <= MAX_BYTES => {
            Err(Code::IoError.because(format!("{} is neither UTF-8 nor UTF-16 with a byte order mark", name.display())))
        }
        (text, ..) => Ok(text.into_owned()),
    }
}
