//! The list in `confine.network`, and what is said of a refusal.

use std::{
    io::ErrorKind,
    net::{TcpListener, UdpSocket},
    process::Command,
};

use serde_json::{Value, json};

use super::{attempt, prober, works};
use crate::support::{ROOT, User, assert_has, await_text, eventually, mcpo::python, mock::Mock, up::Up, with_mounts};

fn address_of(mock: &Mock) -> &str {
    mock.url.trim_start_matches("http://")
}

#[test]
fn python_node_and_curl_reach_only_what_is_listed() {
    let listed = Mock::always(200, "in");
    let other = Mock::always(200, "out");
    let up = Up::of(json!({ "s": prober(json!({ "network": [address_of(&listed)] })) }));
    let clients = [
        "__import__('urllib.request').request.urlopen('URL').read()",
        "subprocess.check_output(['curl', '-sS', 'URL'])",
        "subprocess.check_output(['node', '-e', 'fetch(\"URL\").then(r => r.text()).then(t => process.stdout.write(t))'])",
    ];
    for code in clients {
        assert_eq!(attempt(&up, "s", &code.replace("URL", &listed.url))["gave"], "b'in'", "{code}");
        assert!(!works(&up, "s", &code.replace("URL", &other.url)), "{code}");
    }
    assert!(other.requests().is_empty());
}

#[test]
fn no_other_kind_of_socket_or_call_gets_past_the_list() {
    let listed = TcpListener::bind("127.0.0.1:0").unwrap();
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let [port, other_port] = [&listed, &other].map(|listener| listener.local_addr().unwrap().port());
    let udp_port = udp.local_addr().unwrap().port();
    let _twin = TcpListener::bind(("127.0.0.2", port)).unwrap();
    let hosts = json!([format!("127.0.0.1:{port}"), format!("localhost:{other_port}")]);
    let up = Up::of(json!({ "s": prober(json!({ "network": hosts })) }));
    let leaks = [
        format!("socket.create_connection(('127.0.0.2', {port}))"),
        format!("socket.create_connection(('localhost', {other_port}))"),
        format!("socket.socket(socket.AF_INET6).connect(('::ffff:127.0.0.1', {other_port}))"),
        format!("socket.socket(proto=262).connect(('127.0.0.1', {other_port}))"),
        format!("socket.socket().sendto(b'a', socket.MSG_FASTOPEN, ('127.0.0.1', {other_port}))"),
        format!("socket.socket(type=socket.SOCK_DGRAM).sendto(b'a', ('127.0.0.1', {udp_port}))"),
        format!("socket.socket(type=socket.SOCK_DGRAM).sendmsg([b'a'], [], 0, ('127.0.0.1', {udp_port}))"),
        "socket.socket().listen()".into(),
        "socket.socket(type=socket.SOCK_RAW, proto=1)".into(),
        "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 4)".into(),
    ];
    for code in leaks {
        assert!(!works(&up, "s", &code), "{code}");
    }
    let errno = |call: String| {
        attempt(&up, "s", &format!("ctypes.CDLL(None, use_errno=True).syscall({call}), ctypes.get_errno()"))
    };
    assert_eq!(errno(format!("{}, 1, 8, 0", libc::SYS_seccomp))["gave"], "(-1, 13)");
    assert_eq!(errno(format!("{}, 1, 0", libc::SYS_io_uring_setup))["gave"], "(-1, 13)");
    other.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert_eq!(
        [other.accept().err(), udp.recv(&mut [0]).err()].map(|error| error.unwrap().kind()),
        [ErrorKind::WouldBlock; 2]
    );

    let keeps_options = format!(
        "[s := socket.socket(), s.setsockopt(6, socket.TCP_NODELAY, 1), s.connect(('127.0.0.1', {port})), s.getsockopt(6, 1)][3]"
    );
    assert_eq!(attempt(&up, "s", &keeps_options)["gave"], "1");
}

/// What each expression gives in the server `s`, and the names that were looked up, under `own_network.py`.
fn attempt_in_own_network(user: &User, codes: impl Iterator<Item = String>) -> (Vec<Value>, String) {
    let calls = codes.enumerate().map(|(at, code)| {
        user.save(&format!("{at}.txt"), &code);
        format!("\"$1\" call s try code@={at}.txt; ")
    });
    let calls: Vec<_> = calls.collect();
    user.save("calls.sh", &format!("\"$1\" up --port 0 --detach >&2; {} \"$1\" down >&2", calls.concat()));
    user.save("resolv.conf", "nameserver 127.0.0.1\n");
    let network = format!("unshare --net {} {ROOT}/tests/fixtures/own_network.py", python());
    let ran = with_mounts(user, &format!("mount --bind resolv.conf /etc/resolv.conf; {network} sh calls.sh \"$0\""));
    let results: Vec<Value> = ran.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    assert_eq!(results.len(), calls.len(), "{ran:?}");
    (results, ran.stdout.lines().last().unwrap().into())
}

#[test]
fn only_a_listed_name_is_looked_up_and_it_leads_to_no_private_address() {
    let user = User::new();
    user.write_servers(json!({ "s": prober(json!({ "network": ["api.example", "*.wild.example"] })) }));
    let reach = |host: &str, port| format!("bool(socket.create_connection(('{host}', {port})))");
    // As Go's resolver asks.
    let by_udp = "[s := socket.socket(type=2), s.connect(('127.0.0.1', 53)), \
        s.send(b'ab\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\3udp\\4wild\\7example\\0\\0\\1\\0\\1'), socket.inet_ntoa(s.recv(512)[-4:])][3]";
    let cases = [
        (reach("api.example", 443), json!({ "gave": "True" })),
        (reach("a.wild.example", 443), json!({ "gave": "True" })),
        (by_udp.into(), json!({ "gave": "203.0.113.7" })),
        (reach("api.example", 444), json!({ "raised": "PermissionError" })),
        (reach("inner.wild.example", 443), json!({ "raised": "PermissionError" })),
        (reach("secret.example", 443), json!({ "raised": "gaierror" })),
    ];
    let (results, asked) = attempt_in_own_network(&user, cases.iter().map(|(code, _)| code.clone()));
    assert_eq!(results, cases.map(|(_, result)| result));
    assert_eq!(asked, "a api inner udp");
    let log = user.run(&["logs", "s"]).stdout;
    ["\"api.example:444\"", "\"127.0.0.1:443\"", "\"secret.example\""]
        .iter()
        .for_each(|target| assert_has(&log, target));
}

#[test]
#[ignore = "needs Go"]
fn a_go_program_with_its_own_resolver_reaches_only_what_is_listed() {
    let user = User::new();
    let dial = format!("{}/dial", user.folder("bin"));
    let mut go = Command::new("go");
    go.args(["build", "-o", &dial, &format!("{ROOT}/tests/fixtures/dial.go")]).env("CGO_ENABLED", "0");
    assert!(go.status().unwrap().success());
    let hosts = ["api.example", "inner.example"];
    user.write_servers(json!({ "s": prober(json!({ "read": ["bin"], "network": hosts })) }));
    let cases = [
        ("api.example:443", "reached 203.0.113.7:443"),
        ("api.example:444", "permission denied"),
        ("inner.example:443", "permission denied"),
        ("127.0.0.1:443", "permission denied"),
        ("secret.example:443", "no such host"),
    ];
    let codes = cases.iter().map(|(address, _)| format!("subprocess.getoutput('{dial} {address}')"));
    let (results, asked) = attempt_in_own_network(&user, codes);
    results.iter().zip(cases).for_each(|(result, (_, printed))| assert_has(&result["gave"], printed));
    assert_eq!(asked, "api inner");
}

#[test]
fn a_proxy_never_carries_it_past_the_list() {
    let proxy = Mock::always(200, "proxied");
    let listed = Mock::always(200, "direct");
    let user = User::new().with("http_proxy", &proxy.url);
    let [s, through] = [&listed, &proxy].map(|mock| prober(json!({ "network": [address_of(mock)] })));
    user.write_servers(json!({ "s": s, "through": through }));
    let up = Up::start(&user);
    assert_eq!(attempt(&up, "s", &format!("subprocess.check_output(['curl', '{}'])", listed.url))["gave"], "b'direct'");
    assert_has(&up.user.get_server("through", 60)["reason"], "lists the proxy of http_proxy");
    assert!(proxy.requests().is_empty());
}

#[test]
fn a_process_that_outlives_its_supervisor_has_no_network() {
    let user = User::new();
    let listed = Mock::always(200, "in");
    let out = user.folder("out");
    user.write_servers(json!({ "s": prober(json!({ "write": ["out"], "network": [address_of(&listed)] })) }));
    let up = Up::start(&user);
    // With no supervisor it can open no file either, so it opens this one first.
    let port = listed.url.rsplit(':').next().unwrap();
    let orphan = format!(
        "import os, socket, time\nstatus = open('{out}/status', 'w')\n'127.0.0.1'.encode('idna')\nopen('{out}/ready', 'w').write('yes')\n\
         [time.sleep(0.1) for _ in range(900) if not os.path.exists('{out}/go')]\n\
         try: socket.socket().connect(('127.0.0.1', {port}))\nexcept OSError: status.write('refused')\nstatus.close()"
    );
    let starting = format!("subprocess.Popen([{:?}, '-S', '-c', {orphan:?}], start_new_session=True)", python());
    let keeper = attempt(&up, "s", &format!("[{starting}, os.getppid()][1]"));
    await_text(&user.path("out/ready"), "yes");
    crate::support::up::signal(keeper["gave"].as_str().unwrap().parse().unwrap(), rustix::process::Signal::KILL);
    user.save("out/go", "");
    await_text(&user.path("out/status"), "refused");
    assert!(listed.requests().is_empty());
}

#[test]
fn a_refusal_is_in_the_log_and_the_hint_and_diagnose_prints_what_would_allow_it() {
    let user = User::new();
    let other = Mock::always(200, "out");
    let notes = user.save("notes/a.txt", "text");
    let out = user.folder("out");
    let address = address_of(&other);
    let entry = prober(json!({ "network": false }));
    user.write_servers(json!({ "s": entry }));
    let up = Up::start(&user);
    let failed =
        up.user.call("s", "do", json!({ "code": format!("subprocess.check_output(['curl', '{}'])", other.url) }));
    assert_eq!(failed["status_code"], 500);
    [address, "confine.network"].iter().for_each(|part| assert_has(&failed["hint"], part));
    eventually("it is logged", || up.user.run(&["logs", "s"]).stdout.contains(&format!("refused \"{address}\"")));

    let code = format!(
        "code=subprocess.call('cat {}; touch {out}/new; cat {}', shell=True)",
        notes.display(),
        user.config_path().display()
    );
    let report: Value = serde_json::from_str(&up.user.run(&["diagnose", "s", "try", &code, "--json"]).stdout).unwrap();
    // Python lists the folder of its script.
    let mut read = [notes.display().to_string(), format!("{ROOT}/tests/fixtures")];
    read.sort();
    assert_eq!(report["confine"], json!({ "read": read, "write": [out], "network": [address] }));
    assert_eq!(user.servers()["s"], entry);
    assert!(!user.path("out/new").exists() && other.requests().is_empty());
    assert_has(&up.user.run(&["diagnose", "s"]).stdout, &format!("network {address}"));
}

#[test]
fn add_stores_the_hosts_and_refuses_what_is_none() {
    let user = User::new().granted();
    user.run(&["add", "s", "--allow-host", "api.example.com", "--allow-host", "127.0.0.1:5432", "--", "true"]);
    assert_eq!(user.servers()["s"]["confine"], json!({ "network": ["api.example.com", "127.0.0.1:5432"] }));
    assert_has(&user.run(&["add", "t", "--allow-host", "https://a.example/x", "--", "true"]).stderr, "is not like");
}
