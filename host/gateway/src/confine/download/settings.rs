//! Finds the user's own settings for npm or uv. Those of a project never count, since a confined server can write them.

use std::{
    env,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use mcpo_tools_os::files::expand_home;
use mcpo_tools_runtime::internal::{Download, IndexSettings, IndexSources, Program};
use mcpo_tools_shared::Error;

use crate::context::GatewayContext;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct UserSettings {
    /// What every step may know.
    pub index: IndexSettings,
    /// The files with credentials, for the one step that gets those.
    pub private_files: Vec<PathBuf>,
    /// The variables for that step, which also lead it to the files.
    pub private_variables: Vec<(String, String)>,
}

impl UserSettings {
    pub async fn read(context: &GatewayContext, runner: &Program, download: &Download) -> Result<Self, Error> {
        let variables = [context.variables(), runner.env.clone()].concat();
        let value = |wanted: &str| {
            let found = variables.iter().rfind(|(name, value)| name.eq_ignore_ascii_case(wanted) && !value.is_empty());
            found.map(|(_, value)| expand_home(value))
        };
        let home = env::home_dir().unwrap_or_default();
        let named = download.settings_file.as_ref().map(PathBuf::from);
        // Each file has the variable that names it to the package manager.
        let (files, logins) = if download.is_npm {
            let global = value("npm_config_globalconfig").or_else(|| global_npmrc(&value("PATH")?));
            let own = named.or(value("npm_config_userconfig")).unwrap_or(home.join(".npmrc"));
            (vec![("npm_config_globalconfig", global.unwrap_or_default()), ("npm_config_userconfig", own)], Vec::new())
        } else {
            let usual = value("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("uv/uv.toml");
            let is_off =
                value("UV_NO_CONFIG").is_some() || download.install_args.iter().any(|arg| arg == "--no-config");
            let own = named.or(value("UV_CONFIG_FILE")).or((!is_off).then_some(usual)).unwrap_or_default();
            let data = value("XDG_DATA_HOME").unwrap_or(home.join(".local/share"));
            let store = value("UV_CREDENTIALS_DIR").unwrap_or(data.join("uv/credentials"));
            let netrc = value("NETRC").unwrap_or(home.join(".netrc"));
            (vec![("UV_CONFIG_FILE", own)], vec![("NETRC", netrc), ("UV_CREDENTIALS_DIR", store)])
        };
        let contents = |files: &[(&str, PathBuf)]| files.iter().filter_map(|(_, path)| content_of(path)).collect();
        let sources = IndexSources {
            command: runner.command.clone(),
            args: runner.args.clone(),
            files: contents(&files),
            logins: contents(&logins),
            variables: variables.clone(),
        };
        let index = context.component.read_index_settings(&sources).await?;
        let present =
            files.into_iter().chain(logins).filter_map(|(name, path)| Some((name, fs::canonicalize(path).ok()?)));
        let (names, private_files): (Vec<_>, Vec<_>) = present.unzip();
        let is_needed = |name: &String| {
            index.credential_variables.contains(name) || index.variables.iter().any(|(setting, _)| setting == name)
        };
        let mut private_variables = Vec::from_iter(variables.iter().filter(|(name, _)| is_needed(name)).cloned());
        let leading =
            names.into_iter().zip(&private_files).map(|(name, path)| (name.into(), path.to_string_lossy().into()));
        private_variables.extend(leading);
        Ok(Self { index, private_files, private_variables })
    }
}

/// npm keeps that under the prefix of the `node` that runs it.
fn global_npmrc(search_path: &Path) -> Option<PathBuf> {
    let node = env::split_paths(search_path).find_map(|folder| fs::canonicalize(folder.join("node")).ok())?;
    Some(node.parent()?.parent()?.join("etc/npmrc"))
}

/// `uv auth` keeps its logins in one file of a folder.
fn content_of(path: &Path) -> Option<Vec<u8>> {
    let path = if path.is_dir() { path.join("credentials.toml") } else { path.into() };
    let mut content = Vec::new();
    File::open(Some(path).filter(|path| path.is_file())?).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut content).ok()?;
    Some(content)
}

/// The variables of this process from which the download of that command's package would take credentials.
pub async fn credential_variables(context: &GatewayContext, runner: &Program) -> Result<Vec<String>, Error> {
    let Some(download) = context.component.plan_download(&runner.command, &runner.args, "/").await? else {
        return Ok(Vec::new());
    };
    let mut names = UserSettings::read(context, runner, &download).await?.index.credential_variables;
    names.retain(|name| env::var_os(name).is_some());
    Ok(names)
}
