//! The reference pages keep in step with the code.

use std::fs;

use crate::support::{ROOT, User, assert_has};

fn page(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/docs/{name}")).unwrap()
}

#[test]
fn each_tool_has_its_description_and_parameters() {
    let page = page("tools.md");
    assert_eq!(page.matches("\n## mcpo_").count(), mcpo_tools::tools().len());
    for tool in mcpo_tools::tools() {
        let mut expected = format!(
            "## {}\n\n{}{}\n\n",
            tool.name(),
            if tool.is_gated() { "**Gated.** " } else { "" },
            tool.description()
        );
        expected += "| parameter | type | |\n|---|---|---|\n";
        let schema = tool.input_schema();
        for (name, parameter) in schema["properties"].as_object().unwrap() {
            let mark = if schema["required"].as_array().unwrap().contains(&name.as_str().into()) { "" } else { "?" };
            let [kind, description] = ["type", "description"].map(|key| parameter[key].as_str().unwrap());
            expected += &format!("| `{name}{mark}` | {kind} | {description} |\n");
        }
        assert!(page.contains(&format!("{expected}\n")), "docs/tools.md should have:\n{expected}");
    }
}

#[test]
fn each_error_code_is_there() {
    let source = fs::read_to_string(format!("{ROOT}/component/shared/src/code.rs")).unwrap();
    let (_, variants) = source.split_once("pub enum Code {").unwrap();
    let page = page("tools.md").replace('_', "");
    for variant in variants.split('}').next().unwrap().split_whitespace() {
        assert_has(&page, &format!("`{}`", variant.trim_end_matches(',').to_lowercase()));
    }
}

#[test]
fn each_setting_and_command_is_there() {
    let settings = page("settings.md");
    let flags = User::bare().run(&["help", "settings"]).stdout;
    let words = Vec::from_iter(
        flags.split([' ', '\n', '[', ']']).filter(|word| word.starts_with("MCPO_") || word.starts_with("--")),
    );
    assert!(words.contains(&"MCPO_BASE_URL"));
    words.iter().for_each(|word| assert_has(&settings, &format!("`{word}")));

    let commands = page("commands.md");
    let help = User::bare().run(&["--help"]).stdout;
    let (tasks, _) = help.split_once("Options:").unwrap();
    let listed = Vec::from_iter(tasks.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()));
    assert!(listed.contains(&"confine") && !help.contains("--base-url"), "{help}");
    listed.iter().for_each(|command| assert_has(&commands, &format!("| `{command}")));
}
