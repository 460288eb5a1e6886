//! `mcpo_install_runtime` and the demo. The time-out of pip is tested beside its code.

use std::fs;

use serde_json::{Value, json};

use crate::support::{User, assert_has, script, up::processes};

fn install(user: &User, spec: Value) -> Value {
    user.invoke("mcpo_install_runtime", json!({ "package_spec": spec }))
}

/// A user whose interpreter gives its version, and runs `otherwise` for anything else.
fn with_python(version: &str, otherwise: &str) -> User {
    let user = User::bare().granted();
    script(&user.path("python"), &format!("[ \"$1\" = --version ] && exec echo Python {version}\n{otherwise}"));
    user.with("MCPO_PYTHON", user.path("python").display())
}

#[test]
fn each_failure_has_its_code() {
    assert_eq!(install(&User::bare(), json!("-e ."))["error"], "forbidden");
    let user = User::bare().granted();
    for spec in ["", " --index-url=x", "a\0"] {
        assert_eq!(install(&user, json!(spec))["error"], "invalid_package_spec");
    }
    assert_eq!(install(&user.with("MCPO_PYTHON", "/no/such/python"), Value::Null)["error"], "python_not_found");
    assert_eq!(install(&user.with("PATH", "/no/such/folder"), Value::Null)["error"], "python_not_found");
    assert_eq!(install(&with_python("3.9.18", ""), Value::Null)["error"], "python_too_old");

    let failing = with_python("3.12.0", r#"seq 9999; printf '[%s]' "$@" "$MCPO_API_KEY" >&2; exit 3"#);
    let failed = install(&failing.with("MCPO_API_KEY", "k"), json!("a; touch $HOME/b"));
    assert_eq!((&failed["error"], &failed["exit_code"]), (&json!("pip_failed"), &json!(3)));
    assert_eq!(failed["stderr_tail"], "[-m][pip][install][a; touch $HOME/b][]");
    let tail = failed["stdout_tail"].as_str().unwrap();
    assert!(tail.len() == 4000 && tail.ends_with("9999\n"));

    let broken = with_python("3.12.0", "case $2 in pip) ;; -c) echo 0.0.21 ;; *) echo ImportError >&2; exit 1 ;; esac");
    let broken = install(&broken, Value::Null);
    assert_eq!((&broken["error"], &broken["stderr_tail"]), (&json!("runtime_wont_start"), &json!("ImportError\n")));
}

#[test]
fn pip_runs_in_an_environment_that_lacks_it_whatever_pip_user_says() {
    let user = User::bare().granted().with("PIP_USER", 1).with("PIP_NO_INDEX", 1);
    assert!(user.program("python3").args(["-m", "venv", "--without-pip", "bare"]).status().unwrap().success());
    let installed = install(&user.with("MCPO_PYTHON", user.path("bare/bin/python").display()), json!("pip"));
    assert_has(&installed["message"], "pip succeeded");
}

#[test]
fn a_newer_python_on_the_path_is_taken_for_one_that_is_too_old() {
    let user = User::bare().granted();
    fs::create_dir(user.path("bin")).unwrap();
    script(&user.path("bin/python3"), "echo Python 3.9.18");
    script(
        &user.path("bin/python3.12"),
        "[ \"$1\" = --version ] && echo Python 3.12.0 && exit\necho the newer one; exit 1",
    );
    assert_has(&install(&user.with("PATH", user.path("bin").display()), Value::Null)["message"], "the newer one");
}

#[test]
fn the_demo_installs_an_mcpo_that_runs_and_leaves_nothing_else() {
    let user = User::new();
    user.write_servers(json!({ "mine": { "command": "x" } }));
    let before = fs::read(user.config_path()).unwrap();
    assert_has(&user.run(&["demo"]).stderr, "--grant unsandboxed-exec");
    assert_has(&user.run(&["up", "--engine", "mcpo", "--port", "0"]).stderr, "mcpo-tools install");

    let demo = user.run(&["demo", "--grant", "unsandboxed-exec"]);
    assert_eq!(demo.code, 0, "{demo:?}");
    for step in [
        "install_runtime",
        "upsert_server",
        "list_servers",
        "list_tools",
        "get_tool_schema",
        "call_tool",
        "remove_server",
    ] {
        assert_has(&demo.stdout, &format!("\nmcpo_{step} "));
    }
    assert_has(&demo.stdout, r#"{"status_code":200,"body":{"timezone":"Asia/Tokyo""#);
    assert_eq!(fs::read(user.config_path()).unwrap(), before);
    let home = user.path("home").display().to_string();
    assert_eq!(processes().iter().find(|(.., line)| line.contains(&home)), None);
}
