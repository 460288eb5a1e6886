//! How to install a server's package apart from running it.

use std::{collections::BTreeMap, path::Path};

use mcpo_tools_shared::Result;
use regex_lite::Regex;

use super::index_settings::without_userinfo;
use crate::{
    config::entry::{
        runner::{Role, Runner, RunnerOption, is_package_name, split_version},
        sharing::is_dotted,
    },
    internal::Download,
};

const MAX_FILE_ORIGINS: usize = 8;

/// `None` if the command is no runner, or names no package.
pub fn plan_download(command: &str, args: &[String], cwd: &str) -> Result<Option<Download>> {
    let args = Vec::from_iter(args.iter().map(String::as_str));
    let Some(runner) = Runner::parse(command, &args)? else { return Ok(None) };
    let Some((place, package)) = runner.package() else { return Ok(None) };
    let is_implied = runner.with_role(Role::Package).next().is_none();
    let naming = if runner.is_npm { "--package" } else { "--from" };
    let mut options = Vec::from_iter(runner.options.iter().map(|option| Setting::of(option, cwd)));
    if is_implied {
        options.push(Setting {
            name: naming,
            value: Some(located(args[place], cwd, Role::Package)),
            role: Role::Package,
        });
    }
    let is_installed = |option: &&Setting| ![Role::Housekeeping, Role::Runs, Role::SettingsFile].contains(&option.role);
    let installing = options.iter().filter(is_installed).filter(|option| !option.name.starts_with("--//"));
    let subcommand = runner.subcommand.iter().map(|word| word.to_string());
    let name = split_version(package).0;
    let can_run_directly = runner.with_role(Role::Runs).next().is_none();
    let command_of = |operand| if runner.is_npm { operand } else { split_version(operand).0 };
    let is_command_named = !is_implied || (!runner.is_npm && is_package_name(name));
    Ok(Some(Download {
        is_npm: runner.is_npm,
        name: is_package_name(name).then(|| name.into()),
        fetch: if runner.is_npm { npm_fetch(command, &options) } else { uv_fetch(command, &options) },
        install_args: subcommand.chain(installing.map(Setting::without_credentials)).collect(),
        implied_by: (!is_command_named).then(|| package.into()),
        command: runner.operand.filter(|_| is_command_named).map(|(_, operand)| command_of(operand).into()),
        server_args_from: runner.operand.filter(|_| can_run_directly).map(|(place, _)| place as u32 + 1),
        local_paths: options
            .iter()
            .filter(is_installed)
            .filter_map(|option| local_path(option.value.as_ref()?))
            .collect(),
        settings_file: options
            .iter()
            .find(|option| option.role == Role::SettingsFile)
            .and_then(|option| option.value.clone()),
    }))
}

/// An option whose path, if it has one, is absolute.
struct Setting<'a> {
    name: &'a str,
    value: Option<String>,
    role: Role,
}

impl<'a> Setting<'a> {
    fn of(option: &RunnerOption<'a>, cwd: &str) -> Self {
        // npm reads `-p` as `--parseable`, and only `npx` as `--package`.
        let name = if option.role == Role::Package && option.name == "-p" { "--package" } else { option.name };
        Self { name, value: option.value.map(|value| located(value, cwd, option.role)), role: option.role }
    }

    fn spelt(&self) -> String {
        self.value.as_ref().map_or(self.name.into(), |value| format!("{}={value}", self.name))
    }

    fn without_credentials(&self) -> String {
        let is_index = [Role::DefaultIndex, Role::ExtraIndex].contains(&self.role);
        if is_index { without_userinfo(&self.spelt()) } else { self.spelt() }
    }
}

fn located(value: &str, cwd: &str, role: Role) -> String {
    let is_file = [Role::RequirementsFile, Role::ConstraintsFile, Role::SettingsFile].contains(&role);
    let is_path = is_dotted(value) || (is_file && !value.contains("://"));
    if is_path { Path::new(cwd).join(value).to_string_lossy().into() } else { value.into() }
}

/// The path in `/a`, `file:/a` or `name @ git+file:///a@main`.
fn local_path(value: &str) -> Option<String> {
    let path = match value.split_once("file:") {
        Some((_, path)) => path.strip_prefix("//").unwrap_or(path).split(['#', '@']).next()?,
        None => value,
    };
    path.starts_with('/').then(|| path.into())
}

/// A package from git runs its `prepare` script as it is fetched, so here there is no git. A package's own command named
/// `sh` must not be run either.
fn npm_fetch(command: &str, options: &[Setting]) -> Vec<String> {
    let kept =
        options.iter().filter(|option| ![Role::Housekeeping, Role::Runs, Role::SettingsFile].contains(&option.role));
    let inert = ["--yes", "--ignore-scripts", "--git=/dev/null", "--script-shell=/bin/sh", "--call=true"];
    [command.into()].into_iter().chain(kept.map(Setting::spelt)).chain(inert.map(String::from)).collect()
}

/// `uvx` would start the new environment's Python, which runs the `.pth` files of its packages.
fn uv_fetch(command: &str, options: &[Setting]) -> Vec<String> {
    let uv = command.strip_suffix('x').unwrap_or(command);
    let mut words = Vec::from([uv, "pip", "install", "--no-build", "--target=fetched"].map(String::from));
    for option in options {
        let value = option.value.as_deref().unwrap_or_default();
        match option.role {
            Role::Package | Role::Requirement => words.push(requirement(value)),
            Role::RequirementsFile => words.push(format!("--requirements={value}")),
            Role::DefaultIndex | Role::ExtraIndex | Role::Resolution | Role::ConstraintsFile => {
                words.push(option.spelt())
            }
            Role::SettingsFile | Role::Housekeeping | Role::Runs | Role::Other => {}
        }
    }
    words
}

/// Only `uvx` knows `name@1.0` and `name@latest`.
fn requirement(package: &str) -> String {
    match package.split_once('@') {
        Some((name, "latest")) => name.into(),
        Some((name, version)) if version.starts_with(|c: char| c.is_ascii_digit()) => format!("{name}=={version}"),
        _ => package.into(),
    }
}

/// Reads a page of PEP 503, or npm's document about a package.
pub fn file_links(page: &[u8]) -> Vec<String> {
    let Ok(link) = Regex::new(r#"(?:href=|"tarball":\s*)["']((https?://[^/"']+)[^"']*)"#) else { return Vec::new() };
    let page = String::from_utf8_lossy(page);
    let by_origin: BTreeMap<_, _> =
        link.captures_iter(&page).map(|found| (found[2].to_owned(), found[1].replace("&amp;", "&"))).collect();
    by_origin.into_values().take(MAX_FILE_ORIGINS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(line: &str) -> Download {
        let words = Vec::from_iter(line.split(' ').map(String::from));
        plan_download(&words[0], &words[1..], "/here").unwrap().unwrap()
    }

    #[test]
    fn the_package_is_named_and_the_servers_own_arguments_are_left_out() {
        for (given, install, command, from) in [
            ("npx -y @a/b@1 --token t", "--package=@a/b@1", None, Some(2)),
            ("/bin/npx -p a -- b c", "--package=a", Some("b"), Some(4)),
            ("npx --node-options=-x ./a", "--package=/here/./a", None, None),
            ("uvx --refresh --with c -p 3.12 a@2 --from x", "--with=c -p=3.12 --from=a@2", Some("a"), Some(6)),
            ("uv tool run -i https://u:p@h --from a==1 b", "tool run -i=https://h --from=a==1", Some("b"), Some(7)),
            ("uvx git+file:///r@main", "--from=git+file:///r@main", None, Some(1)),
        ] {
            let download = plan(given);
            assert_eq!(download.install_args.join(" "), install);
            assert_eq!((download.command.as_deref(), download.server_args_from), (command, from), "{given}");
        }
        assert_eq!(plan("uvx git+file:///r@main").local_paths, ["/r"]);
    }
}
