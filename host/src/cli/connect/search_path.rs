//! Records the folders of this shell's `PATH` that the servers need. A desktop client starts the gateway without them.

use std::{
    env,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{self, Path, PathBuf},
};

use mcpo_tools_os::files::{PATH_SEPARATOR, PROGRAM_ENDINGS, expand_home};
use mcpo_tools_runtime::{edit::Change, internal::Amendment};
use serde::de::IgnoredAny;

use crate::cli::{exit::Result, output, session::Session};

/// The folders that every `PATH` has.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"];
const MAX_FIRST_LINE_BYTES: u64 = 512;

pub async fn record(session: &Session) -> Result {
    let Some(plan) = session.invoker.plan().await.filter(|_| session.invoker.settings.base_url.is_none()) else {
        return Ok(());
    };
    let recorded: Vec<_> = env::split_paths(plan.settings.path.as_deref().unwrap_or_default()).collect();
    let commands = plan.launches.iter().filter_map(|launch| launch.command.as_deref());
    let missing = needed_folders(commands).into_iter().filter(|folder| !recorded.contains(folder));
    let path_folders: Vec<String> = missing.map(|folder| folder.to_string_lossy().into()).collect();
    let shown = path_folders.join(", ");
    if path_folders.is_empty() {
        return Ok(());
    }
    if !session.options.privilege.opens_gate() {
        output::remark(
            "warning",
            &format!("the servers need programs in {shown}, which a client may not have on its PATH"),
        );
        output::hint("Run this again with --grant unsandboxed-exec, to record that in the config's gateway.path.");
        return Ok(());
    }
    let amendment = Amendment { entry: None, path_folders, remove: Vec::new(), path_separator: PATH_SEPARATOR };
    session.invoker.change("connect", Change::Amend(&amendment), session.options).await.read::<IgnoredAny>()?;
    output::remark("note", &format!("gateway.path now has {shown}, where this shell finds the servers' programs"));
    Ok(())
}

/// The folders in which this shell finds the commands and their interpreters, in the order of the `PATH`.
fn needed_folders<'a>(commands: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
    let mut folders: Vec<_> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect();
    let find = |name: &str| {
        let mut places = folders
            .iter()
            .flat_map(|folder| PROGRAM_ENDINGS.iter().map(move |ending| folder.join(format!("{name}{ending}"))));
        places.find(|place| place.is_file())
    };
    let mut programs = Vec::new();
    for command in commands {
        let found = (!command.contains(path::is_separator)).then(|| find(command)).flatten();
        let interpreter = interpreter_of(found.as_ref().unwrap_or(&expand_home(command)));
        programs.extend(found.into_iter().chain(interpreter.and_then(|name| find(&name))));
    }
    folders.retain(|folder| {
        let is_needed = programs.iter().any(|program| program.parent() == Some(folder));
        programs.retain(|program| program.parent() != Some(folder));
        is_needed && !SYSTEM_FOLDERS.iter().any(|system| folder == Path::new(system))
    });
    folders
}

/// The program that a script has `env` look for, as `npx` does with `node`.
fn interpreter_of(script: &Path) -> Option<String> {
    let mut line = String::new();
    let file = File::open(Some(script).filter(|script| script.is_file())?).ok()?;
    BufReader::new(file.take(MAX_FIRST_LINE_BYTES)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    words.next().filter(|context| context.ends_with("/env"))?;
    words.find(|word| !word.starts_with('-') && !word.contains(['=', '/'])).map(String::from)
}
