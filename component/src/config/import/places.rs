//! Variables and paths, which mean something only where the other client runs.

use mcpo_tools_shared::Result;
use serde_json::Value;

use crate::config::{
    entry::{
        command, confine,
        draft::Draft,
        keys::{self, Shape},
        kind::ServerKind,
        sharing::{self, is_dotted},
        variables,
    },
    projects::is_absolute,
    secrets::is_secret_name,
    strings::{edit_strings, invalid, place},
};

const PLUGIN_ROOT: &str = "${CLAUDE_PLUGIN_ROOT}";
const SCRIPT_ENDINGS: [&str; 8] = [".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".jar", ".rb"];

/// How likely it is that a bare `$NAME` is a variable. Most clients do not expand one.
#[derive(Clone, Copy, PartialEq)]
pub enum Bare {
    Never,
    Perhaps,
    Surely,
}

/// Fills in an editor's placeholders, and says whether there were any. Placeholders that our gateway fills in stay,
/// unless the import `is_for_mcpo`. The error is the reason to skip the server.
pub fn fill_placeholders(entry: &mut Value, project: Option<&str>, is_for_mcpo: bool) -> Result<bool> {
    let name = project.and_then(|project| project.rsplit(['/', '\\']).next());
    let folder = project.unwrap_or(variables::PROJECT_PLACEHOLDER);
    let placeholders = [
        (variables::PROJECT_PLACEHOLDER, Some(folder)),
        ("${workspaceRoot}", Some(folder)),
        ("${CLAUDE_PROJECT_DIR}", Some(folder)),
        ("${workspaceFolderBasename}", name),
        (PLUGIN_ROOT, project),
        ("${extensionPath}", project),
        ("${userHome}", is_for_mcpo.then_some("${HOME}")),
        ("${pathSeparator}", Some("/")),
        ("${/}", Some("/")),
    ];
    let before = entry.clone();
    let _ = edit_strings(entry, &mut Vec::new(), &mut |_, text| {
        for (placeholder, value) in placeholders {
            *text = text.replace(placeholder, value.unwrap_or(placeholder));
        }
        Ok(())
    });
    if entry.to_string().contains("${CLAUDE_PLUGIN_") {
        return Err(invalid(format!(
            "it needs {PLUGIN_ROOT} or the like, which only Claude Code sets: import the plugin's own file"
        )));
    }
    Ok(*entry != before)
}

pub fn expand_tildes(entry: &mut Value) {
    for arg in entry.get_mut("args").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(rest) =
            arg.as_str().and_then(|arg| arg.strip_prefix('~')).filter(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            *arg = format!("${{userHome}}{rest}").into();
        }
    }
}

/// Keeps the folder in which a local server starts, for a server of the client's user-wide config.
pub fn keep_start_folder(draft: &mut Draft, starts_in_project: bool) {
    match keys::kind_in(&draft.entry) {
        Ok(ServerKind::Local) => {}
        Ok(ServerKind::Remote | ServerKind::Rest) | Err(_) => return,
    }
    let has_fixed_folder = draft.entry.get("cwd").and_then(Value::as_str).is_some_and(is_anchored);
    if draft.entry.contains_key("per") || has_fixed_folder {
        return;
    }
    if starts_in_project {
        for key in keys::names_of_shape(Shape::Path) {
            draft.entry.get_mut(key).into_iter().for_each(|path| anchor(path, variables::PROJECT_PLACEHOLDER));
        }
        draft.entry.insert("per".into(), "project".into());
        draft.note("made it per project, since its client starts it in the project's folder");
    } else if !draft.entry.contains_key("cwd") && sharing::has_dotted_argument(&draft.entry.clone().into()) {
        draft.entry.insert("cwd".into(), "~".into());
        draft.note("made its relative paths start at your home folder, since its client has no project");
    }
}

/// For a server whose client gives it all of its own variables. A confined server is kept from them.
pub fn keep_inherited_variables(draft: &mut Draft) {
    let is_local = matches!(keys::kind_in(&draft.entry), Ok(ServerKind::Local));
    if is_local && !draft.entry.contains_key("inheritEnv") && !confine::is_asked_for(&draft.entry.clone().into()) {
        draft.entry.insert("inheritEnv".into(), true.into());
        draft.note("set inheritEnv to true, since its client gives it all of its variables");
    }
}

pub fn brace_variables(draft: &mut Draft, bare: Bare) {
    // A shell expands the variables in its own arguments.
    let runs_shell = draft.entry.get("command").and_then(Value::as_str).is_some_and(command::is_shell);
    let expanded = keys::all().filter(|key| key.expands() && key.shape != Shape::Section).map(|key| key.name);
    for key in expanded.filter(|key| bare != Bare::Never && !(runs_shell && *key == "args")) {
        let Some(value) = draft.entry.get_mut(key) else { continue };
        let _ = edit_strings(value, &mut vec![key.into()], &mut |keys, text| {
            let braced = braced(text, bare);
            if braced != *text {
                *text = braced;
                draft.changes.push(format!("rewrote $VAR as ${{VAR}} in {}", place(keys)));
            }
            Ok(())
        });
    }
}

/// Puts braces only around a `$NAME` that stands as a word of its own, so that a `$` inside a password stays.
fn braced(text: &str, bare: Bare) -> String {
    let mut parts = text.split('$');
    let mut braced = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) =
            part.split_at(part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len()));
        let starts_word = braced.is_empty() || braced.ends_with([' ', '=', '/', ':']);
        let ends_word = rest.starts_with([' ', '/', ':', '&', '@']) || (rest.is_empty() && text.ends_with(part));
        let is_telling = bare == Bare::Surely
            || name.contains('_')
            || is_secret_name(name)
            || ["HOME", "PATH", "USER"].contains(&name);
        if starts_word && ends_word && is_telling && variables::is_name(name) && !name.contains(char::is_lowercase) {
            braced += &format!("${{{name}}}{rest}");
        } else {
            braced += &format!("${part}");
        }
    }
    braced
}

/// Makes relative paths start where the other client would have started them.
pub fn resolve(draft: &mut Draft, project: &str) {
    let before = draft.entry.clone();
    let entry = &mut draft.entry;
    for key in keys::names_of_shape(Shape::Path) {
        entry.get_mut(key).into_iter().for_each(|path| anchor(path, project));
    }
    let base = entry.get("cwd").and_then(Value::as_str).unwrap_or(project).to_owned();
    if let Some(command) =
        entry.get_mut("command").filter(|command| command.as_str().is_some_and(|text| text.contains(['/', '\\'])))
    {
        anchor(command, &base);
    }
    let starts_in_project = match keys::kind_in(entry) {
        Ok(ServerKind::Local) => !entry.contains_key("cwd"),
        Ok(ServerKind::Remote | ServerKind::Rest) | Err(_) => false,
    };
    if starts_in_project {
        let args = entry.get_mut("args").and_then(Value::as_array_mut).into_iter().flatten();
        args.filter(|arg| arg.as_str().is_some_and(is_dotted)).for_each(|arg| anchor(arg, project));
        // Whether such a word is a path, only the program knows.
        let args = entry.get("args").and_then(Value::as_array).into_iter().flatten();
        let values = entry.get("env").and_then(Value::as_object).into_iter().flat_map(|env| env.values());
        if args.chain(values).filter_map(Value::as_str).any(may_be_relative) {
            entry.insert("cwd".into(), project.into());
        }
    }
    if draft.entry != before {
        draft.note(format!("made its relative paths start at {project}"));
    }
}

/// Whether the path means the same in any folder.
pub fn is_anchored(path: &str) -> bool {
    is_absolute(path) || path.starts_with(['$', '%'])
}

fn may_be_relative(word: &str) -> bool {
    let value = word.rsplit('=').next().unwrap_or_default();
    let is_path = (value.contains(['/', '\\']) && !value.contains([':', '@']))
        || SCRIPT_ENDINGS.iter().any(|end| value.ends_with(end));
    is_dotted(value) || (is_path && !is_anchored(value))
}

pub fn anchor(path: &mut Value, base: &str) {
    match path
        .as_str()
        .filter(|path| !is_anchored(path))
        .map(|path| path.trim_start_matches("./").trim_start_matches(".\\"))
    {
        Some("" | ".") => *path = base.into(),
        Some(relative) => *path = format!("{base}/{relative}").into(),
        None => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_variable_is_told_from_a_password() {
        for (text, expected) in
            [("Bearer $A_B", "Bearer ${A_B}"), ("$HOME/a:$PATH", "${HOME}/a:${PATH}"), ("k=$TOKEN&a", "k=${TOKEN}&a")]
        {
            assert_eq!(braced(text, Bare::Perhaps), expected);
        }
        for text in ["pa$$WORD_1", "p4$SWORD_1", "$ecret", "$2b$10$ABC_D", "$A_B!x", "${A_B}", "5$", "$ECRET1"] {
            assert_eq!(braced(text, Bare::Perhaps), text);
        }
        assert_eq!(braced("$REGION", Bare::Surely), "${REGION}");
    }
}
