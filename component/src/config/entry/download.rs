//! How to have `npx` or `uvx` fetch a server's package without running the server.

/// The options that take the next word as their value.
const NPX_OPTIONS: &str = "-p --package --registry --cache --userconfig --loglevel --node-options --tag --before";
const UVX_OPTIONS: &str = "--from -w --with --with-editable --with-requirements -c --constraints --overrides -p --python \
    --index --default-index -i --index-url --extra-index-url -f --find-links --index-strategy --resolution --prerelease \
    --exclude-newer --python-preference --link-mode --cache-dir --config-file --env-file --directory --project --color";

/// The arguments for the same command. `None` if it is neither.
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

/// Keeps the options, names the package with one of `naming`, and runs `nothing` in its place.
fn rewrite(args: &[&str], with_values: &str, naming: &[&str], nothing: &[&str]) -> Option<Vec<String>> {
    let (mut words, mut kept) = (args.iter().copied(), Vec::new());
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
