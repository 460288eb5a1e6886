//! What ordinary programs rely on, and get without reaching anything of anyone else's.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use serde_json::json;

use super::{attempt, prober, works};
use crate::support::{Running, User, eventually, mcpo::python, up::Up};

#[test]
fn each_of_its_processes_reads_its_own_proc_folder_and_no_other() {
    let up = Up::of(json!({ "s": prober(true.into()) }));
    let child = |file: &str| format!("subprocess.check_output(['sh', '-c', 'head -c 9 {file}; true'])");
    assert_eq!(attempt(&up, "s", &child("/proc/self/status"))["gave"], r"b'Name:\thea'");
    for file in [
        "/proc/$$/cmdline",
        "/proc/thread-self/stat",
        "/proc/mounts",
        "/proc/loadavg",
        "/sys/devices/system/cpu/online",
    ] {
        assert_ne!(attempt(&up, "s", &child(file))["gave"], "b''", "{file}");
    }
    assert!(works(&up, "s", "subprocess.check_output(['node', '-e', 'process.memoryUsage()'])"));
    let key = up.user.path("home/api-key");
    let gateway = up.process.0.id();
    for file in [
        format!("/proc/self/root{}", key.display()),
        format!("/proc/self/../{gateway}/environ"),
        format!("/proc/{gateway}/cmdline"),
    ] {
        assert_eq!(attempt(&up, "s", &child(&file))["gave"], "b''", "{file}");
    }
    assert!(!works(&up, "s", "open(f'/proc/{os.getppid()}/environ').read()"));
}

#[test]
fn it_has_shared_memory_of_its_own() {
    let up = Up::of(json!({ "a": prober(true.into()), "b": prober(true.into()) }));
    let theirs = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    assert_eq!(attempt(&up, "a", "__import__('multiprocessing').Pool(2).map(abs, [-1, -2])")["gave"], "[1, 2]");
    assert!(works(&up, "a", "open('/dev/shm/note', 'w').write('mine')"));
    assert_eq!(attempt(&up, "a", "subprocess.getoutput('cat /dev/shm/note')")["gave"], "mine");
    assert!(!works(&up, "b", "open('/dev/shm/note')") && !Path::new("/dev/shm/note").exists());
    assert!(!works(&up, "a", &format!("open({})", json!(theirs.path()))));
}

#[test]
fn it_opens_its_own_terminals_and_no_other() {
    let user = User::new();
    let holding = "import os, time; open('tty', 'w').write(os.ttyname(os.openpty()[1])); time.sleep(600)";
    let _holder = Running(Command::new(python()).args(["-c", holding]).current_dir(user.path("")).spawn().unwrap());
    crate::support::await_text(&user.path("tty"), "/dev/pts/");
    user.write_servers(json!({ "s": prober(true.into()) }));
    let up = Up::start(&user);
    let echo = "[p := os.openpty(), os.write(p[1], b'a'), os.read(p[0], 1)][2]";
    assert_eq!(attempt(&up, "s", echo)["gave"], "b'a'");
    let theirs = fs::read_to_string(user.path("tty")).unwrap();
    assert_eq!(attempt(&up, "s", &format!("os.open('{theirs}', os.O_RDWR)"))["raised"], "PermissionError");
}

#[test]
fn its_temporary_folder_is_short_and_private_and_goes_with_it() {
    let up = Up::of(json!({ "a": prober(true.into()), "b": prober(true.into()) }));
    let folder = attempt(&up, "a", "__import__('tempfile').gettempdir()")["gave"].as_str().unwrap().to_owned();
    assert!(folder.len() < 30 && works(&up, "a", &format!("open('{folder}/f', 'w')")), "{folder}");
    assert!(!works(&up, "b", &format!("open('{folder}/f')")));
    up.user.remove("a");
    eventually("it is deleted", || !Path::new(&folder).exists());
}

#[test]
fn a_data_file_can_be_replaced_and_have_a_journal_and_its_neighbours_stay_closed() {
    let user = User::new();
    let data = user.folder("data");
    for name in ["graph.json.bak", "other.tmp", "notes.txt"] {
        user.save(&format!("data/{name}"), "private");
    }
    symlink(user.path("data/notes.txt"), user.path("data/new.db.lock")).unwrap();
    user.write_servers(json!({ "s": prober(json!({ "write": ["data/graph.json", "data/new.db"] })) }));
    let up = Up::start(&user);
    for (temporary, text) in [("graph.json.5f3a.tmp", "one"), (".graph.json.Xa81Zq", "two")] {
        let saving = format!(
            "open('{data}/{temporary}', 'w').write('{text}'), os.rename('{data}/{temporary}', '{data}/graph.json')"
        );
        assert!(works(&up, "s", &saving), "{temporary}");
        assert_eq!(attempt(&up, "s", &format!("open('{data}/graph.json').read()"))["gave"], text);
    }
    for mode in ["delete", "wal"] {
        let script =
            format!("pragma journal_mode={mode}; create table {mode}_rows(a); insert into {mode}_rows values (1)");
        assert!(works(
            &up,
            "s",
            &format!("__import__('sqlite3').connect('{data}/new.db').executescript('{script}').connection.close()")
        ));
    }
    let forbidden = [
        "open('D/graph.json.bak')",
        "open('D/other.tmp', 'w')",
        "open('D/new.db.lock')",
        "open('D/.profile', 'w')",
        "os.rename('D/graph.json', 'D/notes.txt')",
        "os.rename('D/notes.txt', 'D/graph.json')",
        "os.listdir('D')",
    ];
    for code in forbidden {
        assert!(!works(&up, "s", &code.replace('D', &data)), "{code}");
    }
    assert_eq!(fs::read_to_string(user.path("data/notes.txt")).unwrap(), "private");
}

#[test]
fn a_runtime_reads_its_own_installation() {
    let user = User::new();
    let settings = user.save("runtime/ssl/openssl.cnf", "settings");
    let token = user.save("runtime/credentials.toml", "private");
    let link = format!("{}/python", user.folder("runtime/bin"));
    symlink(fs::canonicalize(python()).unwrap(), &link).unwrap();
    let mut entry = prober(true.into());
    entry["command"] = link.into();
    user.write_servers(json!({ "s": entry }));
    let up = Up::start(&user);
    assert!(
        works(&up, "s", &format!("open({})", json!(settings))) && !works(&up, "s", &format!("open({})", json!(token)))
    );
}

#[test]
fn git_commits_as_the_user_and_has_none_of_their_other_settings() {
    let user = User::new();
    let user = user.with("HOME", user.folder("me"));
    let work = user.folder("work");
    user.save("me/work.inc", "[user]\nemail = at-work@example.com\n");
    let included = format!("[includeIf \"gitdir:{work}/\"]\npath = ~/work.inc\n");
    let own = "[user]\nname = \"The \\\"Real\\\" Owner\"\nemail = owner@example.com\n[http]\nextraHeader = hidden\n";
    user.save("me/.gitconfig", &format!("{own}{included}"));
    assert!(Command::new("git").args(["init", "-q", &work]).status().unwrap().success());
    user.write_servers(json!({ "s": prober(json!({ "project": true })) }));
    let up = Up::start(&user);
    let commit = "subprocess.getoutput('git init -q; git commit -q --allow-empty -m a; git log --format=\"%an %ae\"; git config http.extraHeader')";
    for (project, email) in [(user.folder("hobby"), "owner@example.com"), (work, "at-work@example.com")] {
        let result = up.user.with("MCPO_PROJECT", project).call("s", "try", json!({ "code": commit }));
        assert_eq!(result["body"]["gave"], format!("The \"Real\" Owner {email}"));
    }
}
