//! Finds on this machine the files that the table of clients describes.

use std::{env, fs, path::PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use mcpo_tools_os::{
    desktop::{by_system, settings_folder, unless_windows},
    files::expand_home,
};
use mcpo_tools_shared::clients::{CLIENTS, Client, Place, Syntax};

/// Parses a client's name or alias on the command line.
pub fn parser() -> impl TypedValueParser<Value = &'static Client> {
    let names = CLIENTS
        .iter()
        .filter(|client| client.syntax != Syntax::Yaml)
        .map(|client| PossibleValue::new(client.name).aliases(client.aliases));
    PossibleValuesParser::new(names).try_map(|name| Client::named(&name))
}

/// The config that holds in every project.
pub fn user_file(client: &Client) -> PathBuf {
    path_of(*client.preferred_files.iter().find(|place| is_in_use(**place)).unwrap_or(&client.user_file))
}

/// [`user_file`], and then any other config that holds in every project.
pub fn user_files(client: &Client) -> Vec<PathBuf> {
    let mut files = vec![user_file(client)];
    files.extend(client.keeps_user_file.then(|| path_of(client.user_file)));
    files.dedup();
    files
}

/// The file need not exist.
pub fn path_of(place: Place) -> PathBuf {
    let xdg_config = || folder("XDG_CONFIG_HOME", "~/.config");
    match place {
        Place::Home(path) => expand_home("~").join(path),
        Place::XdgConfig(path) => xdg_config().join(path),
        Place::AppData(path) => unless_windows(xdg_config()).join(path),
        Place::AppSettings(path) => settings_folder(xdg_config()).join(path),
        Place::Variable { name, default, path } => folder(name, default).join(path),
        Place::WindowsPackage { prefix, folder, path } => {
            package_folder(prefix, folder).map(|folder| folder.join(path)).unwrap_or_default()
        }
        Place::PerSystem { linux, macos, windows } => by_system(linux, macos, windows).into(),
    }
}

fn is_in_use(place: Place) -> bool {
    match place {
        // A packaged app reads only the folder within its package, even while that folder has no config.
        Place::WindowsPackage { prefix, folder, .. } => package_folder(prefix, folder).is_some(),
        _ => path_of(place).exists(),
    }
}

fn folder(variable: &str, default: &str) -> PathBuf {
    env::var_os(variable).filter(|folder| !folder.is_empty()).map_or_else(|| expand_home(default), PathBuf::from)
}

fn package_folder(prefix: &str, folder: &str) -> Option<PathBuf> {
    let packages = fs::read_dir(PathBuf::from(env::var_os("LOCALAPPDATA")?).join("Packages")).ok()?.flatten();
    let matching = packages.filter(|package| package.file_name().to_string_lossy().starts_with(prefix));
    matching.map(|package| package.path().join(folder)).find(|folder| folder.is_dir())
}
