//! mcpo runs one program with a list of arguments, and no shell.

use mcpo_tools_shared::{Error, Result};
use serde_json::Value;

use super::{draft::Draft, variables};
use crate::config::strings::{Object, invalid};

/// Programs that start other programs.
const LAUNCHERS: &str = "npx npm pnpm pnpx yarn bun bunx deno node tsx uv uvx pipx python py poetry conda docker \
                         podman java dotnet go cargo ruby php perl sh bash zsh cmd powershell pwsh wsl env ssh cd";
/// Programs that pass their arguments to a shell, where operators do work.
const SHELLS: &str = "sh bash zsh cmd powershell pwsh wsl ssh";

/// Leaves `command` a single program and `args` a list.
pub(super) fn split(draft: &mut Draft) -> Result<()> {
    if let Some(line) = draft.entry.get("args").and_then(Value::as_str) {
        draft.entry["args"] = words(line, "args")?.into();
        draft.note("split the args string into a list");
    }
    if let Some(Value::Array(words)) = draft.entry.get("command") {
        let words = words.iter().map(|word| word.as_str().map(str::to_owned)).collect::<Option<_>>();
        spread(draft, words.ok_or_else(|| invalid("a command list must hold only strings"))?)?;
    }
    // A list's first item can be a whole line, and a line can be in quotes as a whole.
    for _ in 0..2 {
        match draft.entry.get("command").and_then(Value::as_str) {
            Some(line) if is_command_line(line)? => spread(draft, words(line, "command")?)?,
            _ => break,
        }
    }
    refuse_chained_arguments(&draft.entry)
}

fn refuse_chained_arguments(entry: &Object) -> Result<()> {
    let program = entry.get("command").and_then(Value::as_str).unwrap_or_default();
    let Some(Value::Array(args)) = entry.get("args") else { return Ok(()) };
    let mut previous = "";
    for arg in args.iter().filter_map(Value::as_str) {
        // After a flag, as in `--separator &&`, an operator is only a value.
        if ["&&", "||"].contains(&arg) && !is_flag(previous) && !is_one_of(SHELLS, program) {
            return Err(needs_shell("args", arg));
        }
        previous = arg;
    }
    Ok(())
}

/// Whether a command that was kept whole, such as `/home/me/Python Projects/run`, could also be a
/// program and its argument.
pub fn is_doubtful(command: &str) -> bool {
    command.split_once(' ').is_some_and(|(first, _)| !is_path(command) || is_one_of(LAUNCHERS, first))
}

pub fn is_shell(command: &str) -> bool {
    is_one_of(SHELLS, command)
}

fn is_one_of(programs: &str, word: &str) -> bool {
    let file = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    let name = file.trim_end_matches(".exe").trim_end_matches(".cmd");
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    programs.split(' ').any(|program| program == name)
}

fn is_path(word: &str) -> bool {
    word.contains(['/', '\\'])
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.contains(|c: char| c.is_ascii_alphabetic())
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| variables::is_name(name))
}

/// Tells `npx -y notes` from `C:\Program Files\notes.exe`.
fn is_command_line(line: &str) -> Result<bool> {
    let words: Vec<_> = line.split_whitespace().collect();
    let [first, second, rest @ ..] = words.as_slice() else {
        return Ok(words.first().is_some_and(|only| only.len() < line.len() && !only.contains(['"', '\'', '\\'])));
    };
    // A folder can be named `Python Projects`, but its second word does not start a path or name a script.
    let argument = second.starts_with(['/', '.', '~', '@', '"', '\''])
        || second.contains(":\\")
        || (second.contains('.') && !is_path(second));
    let has_flags = rest.iter().any(|word| is_flag(word));
    let launcher = is_one_of(LAUNCHERS, first) && (!is_path(first) || argument || (has_flags && !is_path(second)));
    let chained = words.iter().any(|word| ["&&", "||", "|", ";"].contains(word));
    if launcher || chained || is_flag(second) || first.starts_with(['"', '\'']) || assignment(first).is_some() {
        return Ok(true);
    }
    if has_flags && is_path(first) {
        return Err(invalid("command has both spaces and flags, so it is unclear where the program's path ends")
            .hint("Put the program alone in command, and its arguments in args."));
    }
    Ok(has_flags)
}

fn needs_shell(key: &str, operator: &str) -> Error {
    invalid(format!("{key} holds the shell syntax {operator}, but mcpo runs no shell"))
        .hint(r#"Give the program and its arguments, or use {"command": "sh", "args": ["-c", "…"]}."#)
}

/// The line with an underscore for each character within quotes.
fn without_quoted(line: &str) -> String {
    let mut unquoted = String::new();
    let mut quote = None;
    for c in line.chars() {
        match quote {
            None if c == '"' || c == '\'' => quote = Some(c),
            Some(open) if c == open => quote = None,
            _ => {}
        }
        unquoted.push(if quote.is_some() { '_' } else { c });
    }
    unquoted
}

fn words(line: &str, key: &str) -> Result<Vec<String>> {
    let unquoted = without_quoted(line) + " ";
    // An `&`, `<` or `>` within a word is more likely part of a URL or a version.
    let operators = ["&&", "||", "|", ";", "$(", "`", " & ", " >", " 2>", " < ", " #"];
    if let Some(operator) = operators.into_iter().find(|operator| unquoted.contains(operator)) {
        return Err(needs_shell(key, operator.trim()));
    }
    // In a Windows path a backslash escapes nothing.
    let windows = line.contains(":\\") || line.contains(".\\");
    let line = if windows { line.replace('\\', "\\\\") } else { line.to_owned() };
    shlex::split(&line).ok_or_else(|| invalid(format!("{key} has an unclosed quote")))
}

/// Distributes the words of a command line among `env`, `command` and `args`.
fn spread(draft: &mut Draft, words: Vec<String>) -> Result<()> {
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next_if(|word| assignment(word).is_some()) {
        let env = draft.entry.entry("env").or_insert_with(|| Object::new().into());
        if let (Some(env), Some((name, value))) = (env.as_object_mut(), assignment(&word)) {
            env.insert(name.into(), value.into());
        }
        draft.note("moved a variable from command to env");
    }
    draft.entry["command"] = words.next().ok_or_else(|| invalid("command names no program"))?.into();
    if words.peek().is_some() {
        let args = draft.entry.entry("args").or_insert_with(|| Value::Array(Vec::new()));
        args.as_array_mut().ok_or_else(|| invalid("args must be a list"))?.splice(..0, words.map(Value::from));
    }
    draft.note("split command into the program and its args");
    Ok(())
}
