//! Which program an entry runs, whatever its version and its other arguments.

use super::runner::{Runner, split_version};

/// An interpreter's first argument that is not an option names the real program.
const INTERPRETERS: [&str; 6] = ["python", "node", "ruby", "perl", "sh", "bash"];
/// Any argument of a launcher may name the real program.
const LAUNCHERS: [&str; 13] =
    ["uv", "bun", "bunx", "deno", "npm", "pnpm", "yarn", "pipx", "java", "go", "dotnet", "docker", "env"];

pub fn identity(command: &str, args: &[&str]) -> String {
    if let Ok(Some(runner)) = Runner::parse(command, args)
        && let Some((_, package)) = runner.package()
    {
        return format!("{} {}", runner.name(), without_dotted_numbers(split_version(package).0));
    }
    let name = command.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let operands = args.iter().copied().filter(|arg| !arg.starts_with('-'));
    let words: Vec<_> = match name {
        _ if INTERPRETERS.contains(&name) => [name].into_iter().chain(operands.take(1)).collect(),
        _ if LAUNCHERS.contains(&name) => {
            [name].into_iter().chain(operands.map(|word| split_version(word).0)).collect()
        }
        _ => vec![command],
    };
    without_dotted_numbers(&words.join(" "))
}

/// A path may have a version in it, as `/opt/tool-1.2/run` does.
fn without_dotted_numbers(text: &str) -> String {
    regex_lite::Regex::new(r"\d+(\.\d+)+").map_or(text.into(), |version| version.replace_all(text, "").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> String {
        let words: Vec<_> = line.split(' ').collect();
        identity(words[0], &words[1..])
    }

    #[test]
    fn a_new_version_or_argument_is_the_same_program() {
        let pairs = [
            ("npx -y @a/b@1.0.0 /x", "/usr/bin/npx @a/b@latest /y"),
            ("uvx --with c a==1", "uvx --from a[x]>=2 a-cli"),
            ("python3.11 -S s.py 1", "/v/bin/python s.py 2"),
            ("/opt/t-1.2/run a", "/opt/t-1.10.0/run b"),
        ];
        pairs.into_iter().for_each(|(old, new)| assert_eq!(of(old), of(new)));
    }

    #[test]
    fn another_package_or_script_is_another_program() {
        let pairs = [
            ("npx @a/b", "npx @c/b"),
            ("npx a", "uvx a"),
            ("npx a", "npx a@npm:b"),
            ("npx -p a run", "npx -p b run"),
            ("node /a/s1.js", "node /a/s2.js"),
            ("uv run a.py", "uv run b.py"),
        ];
        pairs.into_iter().for_each(|(old, new)| assert_ne!(of(old), of(new)));
    }
}
