//! Reads the command line of a runner, which is `npx`, `uvx` or `uv tool run`.

use mcpo_tools_shared::Result;

use crate::{config::strings::invalid, text::quote};

/// What an option of a runner is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Names the package, so that the first operand is a command within it.
    Package,
    /// Names a further package.
    Requirement,
    /// Names a file of further packages.
    RequirementsFile,
    /// Names an index in place of the public one.
    DefaultIndex,
    ExtraIndex,
    /// Decides in another way which versions are found.
    Resolution,
    /// Names a file that limits the versions.
    ConstraintsFile,
    /// Names a file in place of the user's own settings.
    SettingsFile,
    /// Concerns the cache, the network or the output, all of which a download sets for itself.
    Housekeeping,
    /// Changes how the command runs.
    Runs,
    Other,
}

/// Each row has options that share a role. One that ends in `=` takes a value.
type Options = [(Role, &'static str)];

const NPX: &Options = &[
    (Role::Package, "-p= --package="),
    (Role::DefaultIndex, "--registry="),
    (
        Role::Resolution,
        "--tag= --before= --min-release-age= --cafile= --proxy= --https-proxy= --strict-ssl --no-strict-ssl",
    ),
    (Role::SettingsFile, "--userconfig="),
    (
        Role::Housekeeping,
        "-y --yes -q --quiet -s --silent -d --verbose --loglevel= --cache= --offline --prefer-offline --prefer-online \
         --no-update-notifier --no-fund --no-audit --no-progress --no-color",
    ),
    (Role::Runs, "-c= --call= --node-options= --prefix= --script-shell= --no --no-install -w= --workspace="),
    (Role::Other, "--ignore-scripts --legacy-peer-deps -f --force --foreground-scripts --omit= --include="),
];

const UVX: &Options = &[
    (Role::Package, "--from="),
    (Role::Requirement, "-w= --with= --with-editable="),
    (Role::RequirementsFile, "--with-requirements="),
    (Role::DefaultIndex, "--default-index= -i= --index-url="),
    (Role::ExtraIndex, "--index= --extra-index-url= -f= --find-links="),
    (
        Role::Resolution,
        "-p= --python= --python-preference= --managed-python --no-managed-python --no-python-downloads --no-index \
         --index-strategy= --keyring-provider= --resolution= --prerelease= --prerelease-package= --pre --fork-strategy= \
         --exclude-newer= --exclude-newer-package= --torch-backend= --python-platform= --native-tls --system-certs \
         --allow-insecure-host= --no-config",
    ),
    (Role::ConstraintsFile, "-c= --constraints= --constraint= -b= --build-constraints= --overrides= --override="),
    (Role::SettingsFile, "--config-file="),
    (
        Role::Housekeeping,
        "-q -qq --quiet -v -vv --verbose --color= --no-progress -n --no-cache --cache-dir= --offline --isolated --refresh \
         --refresh-package= --reinstall --reinstall-package= -U --upgrade -P= --upgrade-package= --upgrade-group= \
         --link-mode= --no-env-file",
    ),
    (Role::Runs, "--env-file= --directory= --project="),
    (
        Role::Other,
        "--lfs --no-sources --no-sources-package= --compile-bytecode -C= --config-setting= --config-settings-package= \
         --no-build-isolation --no-build-isolation-package= --no-build --no-build-package= --no-binary \
         --no-binary-package= --require-build-hashes --no-require-build-hashes --preview",
    ),
];

pub struct RunnerOption<'a> {
    pub name: &'a str,
    pub value: Option<&'a str>,
    pub role: Role,
    /// The place of the argument that holds its value.
    place: usize,
}

pub struct Runner<'a> {
    pub is_npm: bool,
    /// The arguments before the options, as `uv` has them.
    pub subcommand: &'a [&'a str],
    pub options: Vec<RunnerOption<'a>>,
    /// The first argument that is no option, with its place.
    pub operand: Option<(usize, &'a str)>,
}

impl<'a> Runner<'a> {
    /// `None` if the command is no runner. An option that is not known may take the next argument as its value, so which
    /// argument is the package is then not guessed at.
    pub fn parse(command: &str, args: &'a [&'a str]) -> Result<Option<Self>> {
        let (is_npm, skipped) = match (command.rsplit('/').next(), args) {
            (Some("npx"), _) => (true, 0),
            (Some("uvx"), _) => (false, 0),
            (Some("uv"), ["tool", "run", ..]) => (false, 2),
            _ => return Ok(None),
        };
        let mut words = args.iter().copied().enumerate().skip(skipped);
        let mut options = Vec::new();
        let operand = loop {
            match words.next() {
                Some((_, "--")) => break words.next(),
                Some((place, word)) if word.starts_with('-') => {
                    let (name, attached) =
                        word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
                    let (role, takes_value) = match look_up(if is_npm { NPX } else { UVX }, name) {
                        Some(known) => known,
                        None if attached.is_some() && name.ends_with(":registry") => (Role::ExtraIndex, true),
                        None if attached.is_some() => (Role::Other, true),
                        None => {
                            return Err(invalid(format!(
                                "the option {} of its runner is not known, so it is unclear which argument is the \
                                 package. Write it as {name}=VALUE, or leave it out",
                                quote(name)
                            )));
                        }
                    };
                    let next = if takes_value && attached.is_none() { words.next() } else { None };
                    let value = attached.or(next.map(|(_, value)| value));
                    options.push(RunnerOption { name, value, role, place: next.map_or(place, |(place, _)| place) });
                }
                operand => break operand,
            }
        };
        Ok(Some(Self { is_npm, subcommand: &args[..skipped], options, operand }))
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &RunnerOption<'a>> {
        self.options.iter().filter(move |option| option.role == role)
    }

    /// The package as it is given, with any version, and the place of the argument that ends with it.
    pub fn package(&self) -> Option<(usize, &'a str)> {
        match self.with_role(Role::Package).next() {
            Some(option) => Some((option.place, option.value?)),
            None => self.operand,
        }
    }

    pub fn name(&self) -> &'static str {
        if self.is_npm { "npx" } else { "uvx" }
    }
}

/// The option's role, and whether it takes a value.
fn look_up(options: &Options, name: &str) -> Option<(Role, bool)> {
    options.iter().find_map(|(role, names)| {
        let known = names.split_whitespace().find(|known| known.trim_end_matches('=') == name)?;
        Some((*role, known.ends_with('=')))
    })
}

/// Splits a package into its name and its version. A URL or an alias in place of a version is a part of the name.
pub fn split_version(package: &str) -> (&str, &str) {
    let end = package.char_indices().skip(1).find(|(_, c)| "@=<>~![".contains(*c)).map_or(package.len(), |(at, _)| at);
    if package[end..].contains([':', '/']) { (package, "") } else { package.split_at(end) }
}

/// Whether this is a name on an index, and not a path, an address or a variable.
pub fn is_package_name(name: &str) -> bool {
    let plain = name.strip_prefix('@').map_or(name.into(), |scoped| scoped.replacen('/', "", 1));
    plain.starts_with(char::is_alphanumeric) && plain.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package_of(line: &str) -> Result<Option<String>> {
        let words: Vec<_> = line.split(' ').collect();
        Ok(Runner::parse(words[0], &words[1..])?.and_then(|runner| Some(runner.package()?.1.into())))
    }

    #[test]
    fn the_package_is_found_among_the_options() {
        for (given, expected) in [
            ("npx -y @a/b@1 --token t", Some("@a/b@1")),
            ("/bin/npx --package=a -- b c", Some("a")),
            ("npx --@s:registry=http://h --unheard-of=1 a", Some("a")),
            ("uvx --with c -p 3.12 a --from x", Some("a")),
            ("uvx --keyring-provider subprocess a", Some("a")),
            ("uv tool run --from a==1 b", Some("a==1")),
            ("npx -y", None),
            ("node a", None),
        ] {
            assert_eq!(package_of(given).unwrap().as_deref(), expected, "{given}");
        }
    }

    #[test]
    fn an_unknown_option_is_not_guessed_at() {
        for given in ["uvx --unheard-of a b", "npx --unheard-of a b"] {
            assert!(package_of(given).unwrap_err().message.contains("--unheard-of"));
        }
    }
}
