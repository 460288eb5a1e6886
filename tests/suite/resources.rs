//! Memory under large input, and wake-ups at rest, as Linux counts them.
#![cfg(target_os = "linux")]

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::support::{
    BINARY, Ran, User, assert_has,
    client::Client,
    mcpo::fixture,
    mock::{Mock, spec},
    up::Up,
};

const MB: usize = 1_000_000;

/// A number from the `status` file of a process or a thread. `None` if that has ended.
fn status(folder: &Path, name: &str) -> Option<usize> {
    let status = fs::read_to_string(folder.join("status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

fn peak_mb(pid: u32) -> usize {
    status(Path::new(&format!("/proc/{pid}")), "VmHWM:").unwrap() * 1024 / MB
}

/// Has the component compiled now, so that the process that is measured does not do it.
fn warm(user: User) -> User {
    user.run(&["servers"]);
    user
}

fn small_numbers(bytes: usize) -> String {
    format!("[{}1]", "1,".repeat(bytes / 2))
}

fn assert_up_stays_under_250_mb_with(padding: &str) {
    let user = warm(User::new());
    let servers = json!({ "fx": fixture(&[]) });
    fs::write(user.config_path(), format!(r#"{{"mcpServers":{servers},"padding":{padding}}}"#)).unwrap();
    let up = Up::start(&user);
    let server = up.user.get_server("fx", 60);
    let peak = peak_mb(up.process.0.id());
    assert!(server["state"] == "ready" && peak < 250, "{peak} MB, {server}");
}

#[test]
fn a_15_mb_string_in_the_config_keeps_up_under_250_mb() {
    assert_up_stays_under_250_mb_with(&format!("\"{}\"", "x".repeat(15 * MB)));
}

#[test]
fn a_15_mb_array_in_the_config_keeps_up_under_250_mb() {
    assert_up_stays_under_250_mb_with(&small_numbers(15 * MB));
}

/// `call` sends the arguments that it is given to the tool `t`, and returns its peak in megabytes.
fn assert_within_ten_times_the_arguments(call: impl Fn(&User, &str) -> usize) {
    let schema = json!({ "properties": { "numbers": { "type": "array", "items": { "type": "integer" } } } });
    let mock = Mock::with_spec(spec([("t", schema)]));
    let user = warm(mock.user());
    let arguments = format!(r#"{{"numbers":{}}}"#, small_numbers(16 * MB));
    let peaks = [call(&user, &arguments), call(&user, &json!(arguments).to_string())];
    assert_eq!(mock.requests().iter().filter(|request| request.body == arguments).count(), 2);
    assert!(peaks.iter().all(|peak| *peak <= 160), "as an object and as text: {peaks:?} MB");
}

#[test]
fn invoke_needs_at_most_ten_times_the_size_of_its_arguments() {
    // Only its parent can ask for the peak of a process that has ended.
    let measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); \
                   print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)";
    assert_within_ten_times_the_arguments(|user, arguments| {
        let input = user.path("input");
        fs::write(&input, format!(r#"{{"server_name":"fx","tool_name":"t","arguments_json":{arguments}}}"#)).unwrap();
        let mut command = user.program("python3");
        command.args(["-c", measure, BINARY, "invoke", "mcpo_call_tool", "-"]).stdin(File::open(input).unwrap());
        let ran = Ran::from(command.output().unwrap());
        assert_has(&ran.stdout, r#""status_code":200"#);
        ran.stderr.trim().parse::<usize>().unwrap() * 1024 / MB
    });
}

#[test]
fn serve_needs_at_most_ten_times_the_size_of_its_arguments() {
    assert_within_ten_times_the_arguments(|user, arguments| {
        let mut client = Client::start(user, &["serve"]);
        client.begin_raw(1, "t", arguments);
        assert_eq!(client.result(1).1["status_code"], 200);
        peak_mb(client.process.0.id())
    });
}

/// How often each thread has gone to sleep.
fn sleeps(pid: u32) -> BTreeMap<PathBuf, usize> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    threads.filter_map(|thread| Some((thread.path(), status(&thread.path(), "voluntary_ctxt_switches:")?))).collect()
}

fn wakes_per_second(pid: u32) -> f64 {
    let started = Instant::now();
    let before = sleeps(pid);
    thread::sleep(Duration::from_secs(4));
    let wakes: usize = sleeps(pid).iter().map(|(thread, count)| count - before.get(thread).unwrap_or(&0)).sum();
    wakes as f64 / started.elapsed().as_secs_f64()
}

#[test]
fn an_idle_up_sleeps() {
    let user = User::new();
    user.write_servers(json!({ "fx": fixture(&[]) }));
    let up = Up::start(&user);
    assert!(up.about("fx")["pid"].is_number());
    // The first periods may include the closing of idle connections and the ending of spare threads.
    let mut rates = Vec::new();
    while rates.last().is_none_or(|rate| *rate >= 5.0) {
        assert!(rates.len() < 4, "wakes a second: {rates:?}");
        rates.push(wakes_per_second(up.process.0.id()));
    }
}
