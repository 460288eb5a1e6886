//! Whose a private home folder is.

use std::{fs, path::Path};

use serde_json::json;

use super::{attempt, prober, works};
use crate::support::{User, up::Up};

const LEAVE: &str = "open(os.environ['HOME'] + '/token', 'w').write('mine')";
const FIND: &str = "open(os.environ['HOME'] + '/token').read()";

fn set_aside(user: &User) -> usize {
    let folders = fs::read_dir(user.path("home/confined/set-aside")).into_iter().flatten();
    folders.filter(|folder| folder.as_ref().unwrap().path().join("home/token").exists()).count()
}

#[test]
fn it_survives_an_edit_and_is_set_aside_for_another_program_or_on_removal() {
    let up = Up::of(json!({ "s": prober(true.into()) }));
    assert!(works(&up, "s", LEAVE));
    let mut entry = prober(json!({ "network": false }));
    up.user.upsert("s", entry.clone());
    assert!(works(&up, "s", FIND));

    let script = entry["args"].as_array_mut().unwrap().iter_mut().find(|arg| arg.to_string().contains(".py")).unwrap();
    fs::copy(script.as_str().unwrap(), up.user.path("other.py")).unwrap();
    *script = json!(up.user.path("other.py"));
    up.user.upsert("s", entry.clone());
    assert!(!works(&up, "s", FIND) && works(&up, "s", LEAVE));
    assert_eq!(set_aside(&up.user), 1);

    let user = up.user.clone();
    drop(up);
    user.remove("s");
    user.upsert("s", entry);
    assert!(!works(&Up::start(&user), "s", FIND));
    assert_eq!(set_aside(&user), 2);
}

#[test]
fn one_with_no_record_belongs_to_the_entry_of_its_name() {
    let up = Up::of(json!({ "s": prober(true.into()) }));
    assert!(works(&up, "s", LEAVE));
    let home = attempt(&up, "s", "os.environ['HOME']")["gave"].take();
    let user = up.user.clone();
    drop(up);
    fs::remove_file(Path::new(home.as_str().unwrap()).with_file_name("owner.json")).unwrap();
    assert_eq!(attempt(&Up::start(&user), "s", FIND)["gave"], "mine");
}

#[test]
fn each_project_has_its_own() {
    let mut entry = prober(true.into());
    entry["per"] = "project".into();
    let up = Up::of(json!({ "s": entry }));
    let run = |project, code| {
        up.user.with("MCPO_PROJECT", up.user.folder(project)).call("s", "try", json!({ "code": code }))["body"].take()
    };
    run("a", LEAVE);
    assert_eq!([run("a", FIND), run("b", FIND)], [json!({ "gave": "mine" }), json!({ "raised": "FileNotFoundError" })]);
}
