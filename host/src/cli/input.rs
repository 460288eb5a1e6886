//! What a command reads from a file or stdin.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use mcpo_tools_runtime::tool::MAX_PARAMETER_BYTES as MAX_BYTES;
use mcpo_tools_shared::{
    Code, Error,
    encoding::decode,
    secrets::{MAX_NAME_CHARS, is_valid_name},
};

use super::args::{OneShot, Secret};

/// Empty for a command that reads nothing.
pub fn read(command: &OneShot) -> Result<String, Error> {
    match command {
        OneShot::Invoke { parameters: Some(text), .. } if text != "-" => Ok(text.clone()),
        OneShot::Invoke { parameters: Some(_), .. } => text_of("-".as_ref()),
        OneShot::Call(call) if call.parts()?.2 == ["-"] => text_of("-".as_ref()),
        OneShot::Import { file: Some(file), .. }
            if file.extension().is_some_and(|kind| kind == "mcpb" || kind == "dxt") =>
        {
            Err(Error::usage(format!("{} is a packed bundle", file.display()))
                .hint("It is a zip file. Unpack it into a folder that is to stay, and import the manifest.json there."))
        }
        OneShot::Import { file: Some(file), .. } | OneShot::Run { file, .. } => text_of(file),
        OneShot::Secret(Secret::Set { name, surplus, command, .. }) => {
            check_secret_name(name, surplus)?;
            if *command {
                Ok(String::new())
            } else if io::stdin().is_terminal() {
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

fn ask(prompt: &str, is_hidden: bool) -> Result<String, Error> {
    let terminal = console::Term::stderr();
    let read = |()| {
        if is_hidden { terminal.read_secure_line() } else { io::stdin().lines().next().unwrap_or(Ok(String::new())) }
    };
    terminal.write_str(prompt).and_then(read).map_err(Error::io("read", "the terminal"))
}

/// Asks at the terminal, on a thread of its own so that Ctrl-C still works.
pub async fn answer(prompt: String, is_hidden: bool) -> Result<String, Error> {
    tokio::task::spawn_blocking(move || ask(&prompt, is_hidden)).await.map_err(Error::internal)?
}

pub async fn confirm(prompt: String) -> Result<bool, Error> {
    Ok(["y", "yes"].contains(&answer(format!("{prompt} [y/N] "), false).await?.trim().to_lowercase().as_str()))
}

/// The text of a file, or of stdin for `-`.
pub fn text_of(path: &Path) -> Result<String, Error> {
    let (source, name): (io::Result<Box<dyn Read>>, &Path) = match path.to_str() {
        Some("-") => (Ok(Box::new(io::stdin())), "stdin".as_ref()),
        _ => (File::open(path).map(|file| Box::new(file) as _), path),
    };
    let mut bytes = Vec::new();
    // One byte past the limit shows that the input is too large.
    source
        .and_then(|source| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(Error::io("read", name))?;
    if bytes.len() > MAX_BYTES {
        return Err(Code::TooLarge.because(format!("{} is over {} MiB", name.display(), MAX_BYTES >> 20)));
    }
    let text = decode(&bytes).map_err(|not_text| Code::IoError.because(format!("{} is {not_text}", name.display())))?;
    Ok(text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_over_the_limit_is_refused_even_if_its_text_is_shorter() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, [&b"\xff\xfe"[..], &b"a\0".repeat(MAX_BYTES / 2 + 8)].concat()).unwrap();
        assert_eq!(text_of(file.path()).err().map(|error| error.code), Some(Code::TooLarge));
    }
}
