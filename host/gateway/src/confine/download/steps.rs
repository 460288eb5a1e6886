//! The two steps of a download. Each runs confined, with none of the paths and secrets of the server's entry.
//!
//! The *fetch* has the user's credentials for their index, and runs no code of any package. It only fills the cache, and is
//! left out if there are no credentials. The *install* runs install scripts and builds, and has no credentials.

use std::{fs, io, path::Path};

use mcpo_tools_os::{
    child::{Tail, each_line},
    files,
    keeper::{self, Keeper, SpawnSpec},
    process::Pipes,
};
use mcpo_tools_runtime::internal::Program;
use mcpo_tools_shared::{Code, Error, summary::last_lines};
use mcpo_tools_store::Location;
use tokio::io::AsyncWriteExt;

use super::{Package, index, settings::UserSettings};
use crate::confine::{base, network::is_proxy_variable};

const LOCATE_FOR_NPM: &str = include_str!("locate.cjs");
const LOCATE_FOR_UV: &str = include_str!("locate.py");
/// How many lines of a step that has failed are shown.
const SHOWN_LINES: usize = 12;

pub struct Steps<'a> {
    pub package: &'a Package<'a>,
    /// Empty, so that no server has written anything in it.
    pub folder: &'a Path,
    pub settings: &'a UserSettings,
}

/// Points the package manager at the folder, and at the settings that have no credentials.
pub fn variables(folder: &Path, settings: &UserSettings, is_offline: bool) -> Vec<(String, String)> {
    let places = [
        ("npm_config_cache", "npm"),
        ("npm_config_userconfig", "npmrc"),
        ("UV_CACHE_DIR", "uv"),
        ("UV_PYTHON_INSTALL_DIR", "python"),
    ];
    let own_uv_settings = Some(("UV_CONFIG_FILE", "uv.toml")).filter(|_| !settings.index.file.is_empty());
    let places = places.into_iter().chain(own_uv_settings);
    let mut variables = settings.index.variables.clone();
    variables.extend(places.map(|(name, place)| (name.into(), folder.join(place).to_string_lossy().into())));
    variables.extend(["npm_config_offline", "UV_OFFLINE"].map(|name| (name.into(), is_offline.to_string())));
    let quiet = ["update_notifier", "audit", "fund"].map(|setting| (format!("npm_config_{setting}"), "false".into()));
    variables.extend(quiet);
    variables
}

impl Steps<'_> {
    /// Gives the place of the package's commands, if the runner has told it.
    pub async fn run(&self) -> Result<Option<Location>, Error> {
        let Package { start, download, is_from_agent, .. } = self.package;
        self.write_files().map_err(Error::io("write in", self.folder))?;
        start.log.note(&format!("mcpo-tools: downloading {}\n", download.name.as_deref().unwrap_or("its package")));
        let has_credentials =
            self.settings.index.has_credentials || self.proxy_variables().any(|(_, url)| url.contains('@'));
        let is_fetched = has_credentials && !is_from_agent && self.fetch().await?;
        let home = if self.package.is_online { self.package.own.join("home") } else { self.folder.into() };
        let mut spec = self.spec(&home, is_fetched)?;
        let locating: &[_] =
            if download.is_npm { &["--yes", "--call=node locate.cjs"] } else { &["python", "locate.py"] };
        spec.args =
            download.install_args.iter().map(String::as_str).chain(locating.iter().copied()).map(Into::into).collect();
        if *is_from_agent {
            base::restrict_network(&mut spec, index::hosts(start.context(), download, &self.settings.index).await);
        }
        let printed = self.execute(&spec).await.map_err(|failure| self.explain(failure))?;
        Ok(printed.lines().rev().find_map(|line| serde_json::from_str(line).ok()))
    }

    fn write_files(&self) -> io::Result<()> {
        let settings = self.settings.index.file.as_str();
        // With no `package.json` here, npm would take a folder further up for its project.
        let files: &[_] = match self.package.download.is_npm {
            true => &[("npmrc", settings), ("locate.cjs", LOCATE_FOR_NPM), ("package.json", "{}")],
            false => &[("uv.toml", settings), ("locate.py", LOCATE_FOR_UV)],
        };
        files.iter().try_for_each(|(name, content)| fs::write(self.folder.join(name), content))
    }

    fn proxy_variables(&self) -> impl Iterator<Item = (String, String)> {
        self.package.start.context().variables().into_iter().filter(|(name, _)| is_proxy_variable(name))
    }

    /// A spawn spec for the runner, as yet with no arguments.
    fn spec(&self, home: &Path, is_offline: bool) -> Result<SpawnSpec, Error> {
        let Package { start, runner, writable, .. } = self.package;
        let mut spec =
            base::minimal_spec(start, &Program { args: Vec::new(), ..(*runner).clone() }, home, self.folder, writable)?;
        spec.env.extend(runner.env.iter().filter(|(name, _)| name == "PATH").cloned());
        spec.env.extend(variables(self.folder, self.settings, is_offline));
        // npm says nothing of its progress otherwise.
        spec.env.push(("npm_config_loglevel".into(), "http".into()));
        let certificates =
            self.settings.index.certificates.iter().filter_map(|path| writable.resolve(path.as_ref()).ok());
        spec.allow(start.context().protected.leave_out_of(certificates), [self.folder.into()]);
        spec.allow(self.package.local_paths(), []);
        Ok(spec)
    }

    /// Says whether all that the install needs is in the cache now.
    async fn fetch(&self) -> Result<bool, Error> {
        let download = &self.package.download;
        let home = self.folder.join("fetched");
        let mut spec = self.spec(&home, false)?;
        let (command, args) = download.fetch.split_first().ok_or_else(|| Error::internal("a fetch has no command"))?;
        spec.command.clone_from(command);
        spec.args = args.into();
        spec.env.extend(self.settings.private_variables.iter().cloned().chain(self.proxy_variables()));
        spec.allow(self.settings.private_files.iter().cloned(), []);
        let outcome = self.execute(&spec).await;
        // The install starts afresh, so that it runs the scripts. A log may quote a credential.
        for leftover in [home, self.folder.join("npm/_npx"), self.folder.join("npm/_logs")] {
            files::remove_folder(&leftover).map_err(Error::io("remove", &leftover))?;
        }
        match outcome {
            Ok(_) => Ok(true),
            // uv asks the next index for a package that one does not show, as it may not without credentials.
            Err(failure) if !download.is_npm && !self.settings.index.extra_indexes.is_empty() => {
                Err(self.explain(failure))
            }
            // The package may come from git, or have to be built. The install can do that if it needs no credentials.
            Err(_) => Ok(false),
        }
    }

    fn explain(&self, Failure { cause, output }: Failure) -> Error {
        self.package.start.log.tail.push(&format!("{}\n", last_lines(&output, SHOWN_LINES)));
        let advice = match (self.settings.index.has_credentials, self.package.is_from_agent) {
            (true, true) => ". An entry that an agent has added gets none of your credentials for the index",
            (true, false) => {
                ". Your credentials for the index are used only where no package's code runs, which rules out git and \
                 building from source. `mcpo-tools confine SERVER --off` lifts that"
            }
            (false, _) => "",
        };
        Code::IoError.because(format!("{cause}{advice}"))
    }

    /// Gives the end of its stdout. It runs under a keeper of its own, which ends whatever an install script leaves
    /// running. Dropping the future stops it.
    async fn execute(&self, spec: &SpawnSpec) -> Result<String, Failure> {
        let start = self.package.start;
        let printed = Tail::default();
        let said = Tail::default();
        let running = async {
            let (mut keeper, Pipes { mut stdin, stdout, stderr }) = Keeper::spawn(Vec::new()).await?;
            stdin.write_all(&SpawnSpec { reads_nothing: true, ..spec.clone() }.encode()?).await?;
            let note = |line: &str| {
                let line = start.log.note(line);
                said.push(if line.starts_with("npm http") { "" } else { &line });
            };
            let (code, (), ()) =
                tokio::join!(keeper.wait(), each_line(stdout, |line| printed.push(line)), each_line(stderr, note));
            io::Result::Ok(code)
        };
        let cause = match running.await {
            Ok(Some(0)) => return Ok(printed.text()),
            Ok(code) => format!("its download failed ({})", keeper::describe(code)),
            Err(error) => format!("cannot start its download: {error}"),
        };
        Err(Failure { cause, output: printed.text() + &said.text() })
    }
}

struct Failure {
    cause: String,
    output: String,
}
