//! How to have `npx` or `uvx` fetch a server's package without running the server.

/// The options that take the next word as their value.
const NPX_OPTIONS: &str = "-p --package --registry --cache --userconfig --loglevel --node-options --tag --before";
const UVX_OPTIONS: &str = "--from -w --with --with-editable --with-requirements -c --constraints --overrides -p --python \
    --index --default-index -i --index-url --extra-index-url -f --find-links --index-strategy --resolution --prerelease \
    --exclude-newer --python-preference --link-mode --cache-dir --config-file --env-file --directory --project --color";

/// The arguments with which `command` only fetches its package. `None` if the command is neither `npx` nor `uvx`.
pub fn arguments(command: &str, args: &[&str]) -> Option<Vec<String>> {
    match (command.rsplit('/').next()?, args) {
        ("npx", args) => rewrite(args, NPX_OPTIONS, &["--package", "-p"], &["--yes", "--call", "true"]),
        ("uvx", args) => rewrite(args, UVX_OPTIONS, &["--from"], &["python", "-c", ""]),
        ("uv", ["tool", "run", args @ ..]) => {
            Some([vec!["tool".into(), "run".into()], arguments("uvx", args)?].concat())
        }
        _ => None,
    }
}

/// The runner, and the package as it is given, with any version.
pub fn package<'a>(command: &str, args: &[&'a str]) -> Option<(&'static str, &'a str)> {
    let fetching = arguments(command, args)?;
    let naming: &[_] = if command.ends_with("npx") { &["--package", "-p"] } else { &["--from"] };
    let place = fetching.iter().position(|word| naming.contains(&word.split('=').next().unwrap_or_default()))?;
    let named =
        fetching[place].split_once('=').map(|(_, value)| value).or(fetching.get(place + 1).map(String::as_str))?;
    let given =
        args.iter().find_map(|arg| arg.get(arg.len().checked_sub(named.len())?..).filter(|end| *end == named))?;
    Some((if command.ends_with("npx") { "npx" } else { "uvx" }, given))
}

/// Splits a package into its name and its version. A URL or an alias in place of a version is a part of the name.
pub fn split_version(package: &str) -> (&str, &str) {
    let end = package.char_indices().skip(1).find(|(_, c)| "@=<>~![".contains(*c)).map_or(package.len(), |(at, _)| at);
    if package[end..].contains([':', '/']) { (package, "") } else { package.split_at(end) }
}

/// Keeps the runner's options, names the package with one of the `naming` options, and runs the command `nothing` in
/// place of the server.
fn rewrite(args: &[&str], with_values: &str, naming: &[&str], nothing: &[&str]) -> Option<Vec<String>> {
    let mut words = args.iter().copied();
    let mut kept = Vec::new();
    let program = loop {
        match words.next()? {
            "--" => break words.next()?,
            option if with_values.split(' ').any(|known| known == option) => kept.extend([option, words.next()?]),
            option if option.starts_with('-') => kept.push(option),
            program => break program,
        }
    };
    if !kept.iter().any(|word| naming.contains(&word.split('=').next().unwrap_or_default())) {
        kept.extend([naming[0], program]);
    }
    Some(kept.iter().chain(nothing).map(|word| word.to_string()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_package_is_named_and_the_servers_own_arguments_are_left_out() {
        for (given, expected) in [
            ("npx -y @a/b@1 --token t", Some("-y --package @a/b@1 --yes --call true")),
            ("/bin/npx --package=a -- b c", Some("--package=a --yes --call true")),
            ("uvx --with c -p 3.12 a --from x", Some("--with c -p 3.12 --from a python -c ")),
            ("uv tool run --from a==1 b", Some("tool run --from a==1 python -c ")),
            ("npx -y", None),
            ("node a", None),
        ] {
            let words: Vec<_> = given.split(' ').collect();
            assert_eq!(arguments(words[0], &words[1..]).map(|words| words.join(" ")).as_deref(), expected);
        }
    }
}
