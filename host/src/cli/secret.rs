//! `secret set`, `list` and `remove`. None of them shows a value.

use serde_json::json;

use super::{args::Secret, exit::Result, output, session::Session};
use crate::{
    common::secrets::{MAX_NAME_CHARS, is_valid_name},
    error::{Code, Fault},
    store::SecretFile,
    text,
};

const MAX_VALUE_BYTES: usize = 64 << 10;

/// `input` is the value to set.
pub async fn secret(session: &Session, command: Secret, input: &str) -> Result {
    let file = SecretFile::new(&session.invoker.home);
    file.remove_leftovers();
    match command {
        Secret::Set { name, .. } => {
            let value = value_of(input)?;
            file.edit(|secrets| secrets.insert(name.clone(), value.into())).await?;
            output::line(format!("Stored {name}. An entry uses it as ${{secret:{name}}}"))
        }
        Secret::List if session.json => output::line(json!({ "secrets": Vec::from_iter(file.read()?.keys()) })),
        Secret::List => file.read()?.keys().try_for_each(|name| output::line(text::line(name))),
        Secret::Remove { name } => match file.edit(|secrets| secrets.remove(&name)).await? {
            Some(_) => output::line(format!("Removed {name}")),
            None => Err(Fault::new(Code::BadRequest, "there is no such secret")
                .hint("`mcpo-tools secret list` has their names.")
                .into()),
        },
    }
}

/// Done before a value is asked for. A wrong name may be `NAME=value`, so it is not quoted.
pub fn check_name(name: &str, surplus: &[String]) -> std::result::Result<(), Fault> {
    if is_valid_name(name) && name.len() <= MAX_NAME_CHARS && surplus.is_empty() {
        return Ok(());
    }
    let fault = Fault::usage(format!("give only a name, of up to {MAX_NAME_CHARS} letters, digits and _-."));
    Err(fault
        .hint("The value comes from a prompt or stdin, since a command line is seen by `ps` and kept by your shell."))
}

/// The line break that `echo` or an editor adds is no part of it.
fn value_of(input: &str) -> std::result::Result<&str, Fault> {
    match input.trim_end_matches(['\r', '\n']) {
        "" => Err(Fault::usage("the value is empty")),
        value if value.contains('\0') => Err(Fault::usage("the value has a NUL character")),
        value if value.len() > MAX_VALUE_BYTES => {
            Err(Fault::new(Code::TooLarge, format!("the value is over {} KiB", MAX_VALUE_BYTES >> 10)))
        }
        value => Ok(value),
    }
}
