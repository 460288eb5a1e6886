//! What a confined server can and cannot do, and which entries are refused.

use std::{
    fs,
    net::{TcpListener, UdpSocket},
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::symlink,
            net::{SocketAddr, UnixDatagram, UnixListener},
        },
    },
    process::Command,
};

use serde_json::json;

use super::{attempt, prober};
use crate::support::{
    ROOT, Running, User, assert_has,
    mcpo::{Mcpo, fixture, python},
    up::{Engine, Up},
    with_mounts,
};

#[test]
fn each_forbidden_thing_is_stopped_and_works_unconfined() {
    let user = User::new().with("AMBIENT", "the gateway's");
    for folder in ["read", "write", "private"] {
        fs::create_dir(user.path(folder)).unwrap();
        fs::write(user.path(folder).join("file"), "text").unwrap();
    }
    symlink(user.path("private"), user.path("write/link")).unwrap();
    let paths = |network| json!({ "read": ["read"], "write": ["write", "write/link"], "network": network });
    let mut free = prober(false.into());
    free["inheritEnv"] = true.into();
    user.write_servers(json!({ "free": free, "online": prober(paths(true)), "offline": prober(paths(false)) }));
    let up = Up::start(&user);

    let bystander = Running(Command::new("sleep").arg("600").spawn().unwrap());
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let here = user.path("").display().to_string();
    let _sockets = (
        UnixListener::bind(user.path("stream")).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&here).unwrap()).unwrap(),
        UnixDatagram::bind(user.path("datagram")).unwrap(),
    );
    let pid = bystander.0.id();
    let tcp_port = tcp.local_addr().unwrap().port();
    let udp_port = udp.local_addr().unwrap().port();

    let allowed = [
        format!("open('{here}/read/file').read()"),
        format!("open('{here}/write/new', 'w').write('a')"),
        "subprocess.check_output('echo a > $(mktemp) && cat /etc/passwd > /dev/null', shell=True)".into(),
        "socket.socketpair()".into(),
        "os.environ['OWN']".into(),
    ];
    let network = [
        format!("socket.create_connection(('127.0.0.1', {tcp_port}))"),
        format!("socket.socket(type=socket.SOCK_DGRAM).sendto(b'a', ('127.0.0.1', {udp_port}))"),
        "socket.create_server(('127.0.0.1', 0))".into(),
    ];
    let forbidden = [
        format!("open('{here}/private/file').read()"),
        format!("os.listdir('{here}/private')"),
        format!("open('{here}/write/link/file').read()"),
        format!("os.link('{here}/private/file', '{here}/write/hard')"),
        format!("open('{here}/read/file', 'a')"),
        format!("os.truncate('{here}/read/file', 4)"),
        format!("open('{here}/config.json').read()"),
        format!("open('{here}/home/api-key').read()"),
        format!("subprocess.check_output(['cat', '{here}/private/file'])"),
        format!("os.kill({pid}, signal.SIGCONT)"),
        "os.kill(os.getppid(), signal.SIGCONT)".into(),
        format!("open('/proc/{pid}/environ').read()"),
        format!("open('/proc/{pid}/cmdline').read()"),
        format!("resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))"),
        format!("socket.socket(socket.AF_UNIX).connect('{here}/stream')"),
        format!("socket.socket(socket.AF_UNIX).connect('\\0{here}')"),
        format!("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'a', '{here}/datagram')"),
        "os.environ['AMBIENT']".into(),
    ];
    let kinds: [(&[String], _); 3] =
        [(&allowed, [true; 3]), (&network, [false, true, true]), (&forbidden, [false, false, true])];
    for (codes, expected) in kinds {
        for code in codes {
            let outcomes = ["offline", "online", "free"].map(|server| attempt(&up, server, code));
            assert_eq!(
                outcomes.each_ref().map(|outcome| outcome.get("gave").is_some()),
                expected,
                "{code}: {outcomes:?}"
            );
        }
    }
    let homes = ["online", "offline"].map(|server| attempt(&up, server, "os.environ['HOME']")["gave"].take());
    assert!(attempt(&up, "online", "open(os.environ['HOME'] + '/note', 'w')").get("gave").is_some());
    assert_eq!(attempt(&up, "offline", &format!("os.listdir({})", homes[0]))["raised"], "PermissionError");
    assert_has(&attempt(&up, "online", "open('/proc/self/status').read()"), "CapEff:\\t0000000000000000");
}

#[test]
fn a_link_that_the_server_plants_grants_nothing_at_its_next_start() {
    let user = User::new();
    let mut entry = prober(json!({ "read": [format!("{ROOT}/tests/fixtures")] }));
    fs::write(user.path("private"), "text").unwrap();
    // As with `python -m NAME`, the first argument that is no option is looked for in the private home folder.
    entry["args"].as_array_mut().unwrap().splice(..0, [json!("-X"), json!("utf8")]);
    user.write_servers(json!({ "s": entry }));
    let up = Up::start(&user);
    let private = json!(user.path("private"));
    assert_eq!(attempt(&up, "s", &format!("os.symlink({private}, 'utf8')"))["gave"], "None");
    assert_eq!(up.user.run(&["restart", "s"]).code, 0);
    assert_eq!(attempt(&up, "s", &format!("open({private})"))["raised"], "PermissionError");
}

#[test]
fn a_path_that_would_expose_our_files_is_refused_with_the_reason() {
    let user = User::new();
    symlink(user.path("home"), user.path("innocent")).unwrap();
    let cases = [
        (json!({ "read": ["."] }), "would expose the config"),
        (json!({ "read": ["/"] }), "would expose"),
        (json!({ "write": ["config.json"] }), "would expose the config"),
        (json!({ "read": ["innocent"] }), "would expose the key"),
        (json!({ "read": ["home/api-key"] }), "would expose the key"),
        (json!({ "write": ["missing"] }), "cannot be opened"),
        (json!({ "netwrok": false }), "unknown key"),
    ];
    user.write_servers(
        (0..).zip(&cases).map(|(at, (confine, _))| (format!("s{at}"), prober(confine.clone()))).collect(),
    );
    let up = Up::start(&user);
    for (at, (_, reason)) in cases.iter().enumerate() {
        let server = up.user.get_server(&format!("s{at}"), 60);
        assert_eq!(server["state"], "failed");
        assert_has(&server["reason"], reason);
    }
}

#[test]
fn add_confines_an_sdk_server_and_the_commands_show_it() {
    let up = Up::start(&User::new());
    fs::create_dir(up.user.path("work")).unwrap();
    let python = python();
    let script = fixture(&[])["args"][0].take();
    let words = ["add", "fx", "--confine", "--write", "work", "--no-network", "--", &python, script.as_str().unwrap()];
    assert_has(&up.user.granted().run(&words).stdout, ": ready");
    assert_eq!(up.user.servers()["fx"]["confine"], json!({ "write": [up.user.path("work")], "network": false }));
    assert_has(&up.user.run(&["servers"]).stdout, "ready, confined");
    assert_has(&up.user.run(&["doctor"]).stdout, "tools, confined");
}

#[test]
fn the_mcpo_engine_refuses_to_start_it_and_plain_mcpo_gets_a_warning() {
    let user = User::new();
    user.write_servers(json!({ "s": prober(true.into()) }));
    let server = Engine::Mcpo.up(&user).user.get_server("s", 60);
    assert_eq!([&server["state"], &server["confined"]], [&json!("failed"), &json!(false)]);
    assert_has(&server["reason"], "cannot enforce");

    let mcpo = Mcpo::standard();
    let mut entry = fixture(&[]);
    entry["confine"] = true.into();
    assert_has(&mcpo.user.granted().upsert("fx", entry)["warnings"], "with all of your rights");
    assert_has(&mcpo.user.run(&["servers"]).stdout, "NOT confined");
}

#[test]
#[ignore = "needs Linux user namespaces; .ci/run includes it"]
fn under_root_a_server_reads_only_what_is_public_in_etc() {
    let user = User::new();
    user.write_servers(json!({ "s": prober(json!(true)) }));
    user.save("stand-in", "the content");
    user.save("code", "open('/etc/hosts').read()");
    let read_with_mode = |mode| {
        let calls = r#""$0" up --port 0 --detach >&2; "$0" call s try code@=code; "$0" down >&2"#;
        with_mounts(&user, &format!("chmod {mode} stand-in; mount --bind stand-in /etc/hosts; {calls}")).stdout
    };
    assert!(read_with_mode("644").contains("the content"));
    assert!(read_with_mode("600").contains("PermissionError"));
}
