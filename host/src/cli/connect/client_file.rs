//! Reads and writes a client's own config.

use std::{fs, path::Path};

use mcpo_tools_os::{commit, files};
use mcpo_tools_runtime::sandbox::Component;
use mcpo_tools_shared::{
    Code, Error,
    clients::{CLIENTS, Client},
};
use mcpo_tools_store::{Backups, ConfigCopy, Home};

use crate::cli::{clients, output};

/// `None` if there is no such file.
pub fn read(file: &Path) -> Result<Option<Vec<u8>>, Error> {
    Ok(ConfigCopy::read(file)?.map(|version| version.bytes))
}

/// Each client with an entry of ours whose program is gone, and that program.
pub async fn stale_entries(component: &Component) -> Vec<(&'static Client, String)> {
    let mut stale = Vec::new();
    for client in CLIENTS {
        let Ok(Some(content)) = read(&clients::user_file(client)) else { continue };
        let commands = component.own_entries(&content, client.name).await.into_iter().flatten().map(|own| own.command);
        let mut gone = commands.filter(|command| Path::new(command).is_absolute() && !Path::new(command).exists());
        stale.extend(gone.next().map(|command| (client, command)));
    }
    stale
}

/// Adds the file's name to the component's reason for refusing to edit the file.
pub fn left_alone(file: &Path, error: &Error) -> Error {
    error.code.because(format!("{} was left alone: {}", file.display(), error.message))
}

/// Replaces the content `old` with `new`, or deletes the file if `new` is `None`.
pub fn write(home: &Home, file: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<(), Error> {
    if read(file)?.as_deref() != old {
        return Err(Code::IoError
            .because(format!("another program has just written {}", file.display()))
            .hint("Close the client, and run this command again."));
    }
    let Some(new) = new else { return fs::remove_file(file).map_err(Error::io("delete", file)) };
    let real = commit::resolve(file).map_err(Error::io("write", file))?;
    let backups = Backups::new(home);
    let committed = files::create_folder(files::folder_of(&real))
        .and_then(|()| commit::commit(&real, old, new, |old| backups.keep(&real, old)))
        .map_err(Error::io("write", file))?;
    if let Some(cause) = committed.backup_failure {
        output::remark("warning", &format!("no backup was kept: {cause}"));
    }
    if let Some(warning) = backups.warning_of_stray(&real) {
        output::remark("warning", &warning);
    }
    Ok(())
}
