//! The folder of stored results when it is full, when results expire, and while a result is still on its way to the caller.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};

use crate::support::{
    User,
    client::Client,
    eventually,
    mock::{Mock, reply},
    up::Up,
    with_mounts,
};

/// The gateway's tools are named by numbers, and return a JSON string of that many bytes.
fn user() -> User {
    let mock = Mock::raw(|request, stream| match request.second_word().strip_prefix("/s/").map(str::parse::<usize>) {
        Some(Ok(bytes)) => reply(stream, 200, &format!("\"{}\"", "x".repeat(bytes - 2))),
        _ => reply(stream, 404, ""),
    });
    mock.user().with("MCPO_MAX_RESULT_CHARS", 100)
}

fn store(user: &User) -> PathBuf {
    let result = user.call("s", "1000", json!({}));
    user.path(&format!("home/results/{}.json", result["result_id"].as_str().unwrap()))
}

/// Makes one result larger than the folder's whole allowance.
fn inflate(path: &Path, written: SystemTime) -> File {
    let file = File::options().write(true).open(path).unwrap();
    file.set_len(300 << 20).unwrap();
    file.set_modified(written).unwrap();
    file
}

#[test]
fn a_result_is_not_evicted_by_the_call_that_stores_it() {
    let user = user();
    // As if another process had stored a newer one meanwhile.
    inflate(&store(&user), SystemTime::now() + Duration::from_hours(1));
    assert!(store(&user).exists());
}

#[test]
fn a_result_is_not_evicted_while_another_call_holds_it() {
    let user = user();
    let held = store(&user);
    let file = inflate(&held, SystemTime::now() - Duration::from_hours(1));
    // A call holds this same lock until it returns the id.
    file.lock_shared().unwrap();
    assert!(store(&user).exists() && held.exists());
    file.unlock().unwrap();
    assert!(store(&user).exists() && !held.exists());
}

/// Files in the folder of results: those that have to go, and those that have to stay.
struct Aged {
    expired: Vec<PathBuf>,
    kept: Vec<PathBuf>,
}

impl Aged {
    fn write(user: &User) -> Self {
        let write = |name: String, hours| {
            let path = user.save(&format!("home/results/{name}"), "1");
            File::open(&path).unwrap().set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
            path
        };
        let result = |folder: &str, digit: &str| format!("{folder}{}.json", digit.repeat(32));
        let folders = ["", "user-ann/", "user-bob/"];
        let mut kept = Vec::from(folders.map(|folder| write(result(folder, "a"), 23)));
        kept.extend(["notes.json".into(), result("other/", "b")].map(|name| write(name, 30 * 24)));
        Self { expired: folders.map(|folder| write(result(folder, "b"), 30 * 24)).into(), kept }
    }

    /// Repeats `step` until the expired results have gone.
    fn await_sweep(&self, mut step: impl FnMut()) {
        eventually("the expired results have gone", || {
            step();
            !self.expired.iter().any(|path| path.exists())
        });
        assert!(self.kept.iter().all(|path| path.exists()));
    }
}

#[test]
fn expired_results_go_with_calls_that_store_nothing() {
    let user = user();
    Aged::write(&user).await_sweep(|| assert_eq!(user.call("s", "10", json!({}))["status_code"], 200));

    let mut client = Client::start(&user, &["serve"]);
    let call = json!({ "server_name": "s", "tool_name": "10" });
    Aged::write(&user).await_sweep(|| assert_eq!(client.invoke("mcpo_call_tool", call.clone())["status_code"], 200));
}

#[test]
fn a_gateway_deletes_expired_results_as_it_starts_and_while_it_is_idle() {
    let user = User::new();
    let aged = Aged::write(&user);
    let _up = Up::start(&user);
    aged.await_sweep(|| ());
    Aged::write(&user).await_sweep(|| ());
}

#[test]
#[ignore = "needs Linux user namespaces; .ci/run includes it"]
fn a_full_folder_keeps_only_whole_results_makes_room_and_recovers() {
    let user = user().with("MCPO_RESULTS_DIR", "small");
    let script = r#"mkdir small; mount -t tmpfs -o size=256k none small
        step() {
            "$0" invoke mcpo_call_tool "{\"server_name\": \"s\", \"tool_name\": \"$2\"}" >"$1.json"
            find small -type f ! -name filler -printf '%f %s %m\n' >"$1.files"
        }
        step oversized 1000000
        step first 100000; step second 100000; step third 100000
        rm small/*; cat /dev/zero >small/filler || true
        step full 100000
        rm small/filler
        step again 100000"#;
    let ran = with_mounts(&user, script);
    assert_eq!(ran.code, 0, "{ran:?}");

    let read = |name: String| fs::read_to_string(user.path(&name)).unwrap();
    let id = |step: &str| {
        let result: Value = serde_json::from_str(&read(format!("{step}.json"))).unwrap();
        result["result_id"].as_str().map(str::to_owned)
    };
    for (step, kept) in [
        ("oversized", &[][..]),
        ("first", &["first"]),
        ("second", &["first", "second"]),
        ("third", &["second", "third"]),
        ("full", &[]),
        ("again", &["again"]),
    ] {
        assert_eq!(id(step).is_some(), kept.contains(&step), "{step}");
        let mut expected: Vec<_> = kept.iter().map(|step| format!("{}.json 100000 600", id(step).unwrap())).collect();
        expected.sort();
        let files = read(format!("{step}.files"));
        let mut found: Vec<_> = files.lines().collect();
        found.sort_unstable();
        assert_eq!(found, expected, "after {step}");
    }
}
