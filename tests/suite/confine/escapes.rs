//! Ways in which a server could widen its own confinement, or another's.

use std::{fs, process::Command};

use serde_json::json;

use super::{attempt, lacking, prober, works};
use crate::support::{BINARY, Running, User, assert_has, up::Up};

fn restart(up: &Up, server: &str) {
    up.user.run(&["restart", server]);
}

#[test]
fn an_env_file_that_it_can_write_grants_nothing() {
    let user = User::new();
    let private = user.save("private/file", "A=hidden");
    let _ = user.save("own/.env", "TOKEN=first");
    let mut entry = prober(json!({ "write": ["own"], "read": ["${EXTRA:-own}"] }));
    entry["envFile"] = "own/.env".into();
    user.write_servers(json!({ "s": entry }));
    let up = Up::start(&user);
    let env_file = json!(user.path("own/.env"));
    let folder = user.folder("private");

    assert!(works(&up, "s", &format!("open({env_file}, 'w').write('TOKEN=second\\nSSL_CERT_DIR={folder}')")));
    restart(&up, "s");
    assert_eq!(attempt(&up, "s", "os.environ['TOKEN']")["gave"], "second");
    assert_eq!(attempt(&up, "s", &format!("open({})", json!(private)))["raised"], "PermissionError");

    user.save("own/.env", &format!("EXTRA={folder}"));
    restart(&up, "s");
    assert_has(&up.user.get_server("s", 0)["reason"], "which a confined server can write");

    fs::remove_file(user.path("own/.env")).unwrap();
    std::os::unix::fs::symlink(&private, user.path("own/.env")).unwrap();
    restart(&up, "s");
    assert_has(&up.user.get_server("s", 0)["reason"], "may have made the link");
}

#[test]
fn one_server_cannot_steer_the_grant_of_another_even_once_it_is_removed() {
    let user = User::new();
    let private = json!(user.save("private/file", "text"));
    let sub = json!(user.folder("shared/sub"));
    let b = prober(json!({ "read": ["shared/sub"] }));
    user.write_servers(json!({ "a": prober(json!({ "write": ["shared"] })), "b": b }));
    let up = Up::start(&user);
    assert!(works(&up, "b", &format!("os.listdir({sub})")));
    assert!(works(&up, "a", &format!("os.rmdir({sub}), os.symlink(os.path.dirname({private}), {sub})")));
    for _ in 0..2 {
        restart(&up, "b");
        assert_eq!(attempt(&up, "b", &format!("open({private})"))["raised"], "PermissionError");
        user.write_servers(json!({ "b": b }));
    }
    assert_has(&up.user.run(&["logs", "b"]).stdout, "confine leaves out");
}

#[test]
fn a_file_that_the_starter_left_open_is_not_inherited() {
    let user = User::new();
    user.save("private", "hidden");
    user.write_servers(json!({ "free": prober(false.into()), "s": prober(true.into()) }));
    let started = user.program("sh").args(["-c", "\"$0\" up --port 0 --detach 7<private", BINARY]).output().unwrap();
    assert!(started.status.success());
    let read = |server| user.call(server, "try", json!({ "code": "os.pread(7, 6, 0)" }))["body"].take();
    let free = read("free");
    let confined = read("s");
    user.run(&["down"]);
    assert_eq!((free, confined), (json!({ "gave": "b'hidden'" }), json!({ "raised": "OSError" })));
}

#[test]
fn it_gets_no_user_namespace() {
    let up = Up::of(json!({ "free": prober(false.into()), "s": prober(true.into()) }));
    let unshare = "subprocess.check_call(['unshare', '--user', 'true'])";
    assert!(works(&up, "free", unshare) && !works(&up, "s", unshare));
    let clone = libc::SYS_clone;
    assert_eq!(attempt(&up, "s", &format!("ctypes.CDLL(None).syscall({clone}, 0x10000011, 0, 0, 0, 0)"))["gave"], "-1");
    assert!(works(&up, "s", "__import__('threading').Thread(target=int).start()"));
}

#[test]
fn on_linux_6_8_the_supervisor_stops_its_signals() {
    let user = User::new();
    user.write_servers(json!({ "s": prober(true.into()) }));
    let up = Up::start(&lacking(&user, &["LANDLOCK_4"]));
    let bystander = Running(Command::new("sleep").arg("600").spawn().unwrap());
    let pid = bystander.0.id();
    let forbidden = [
        format!("os.kill({pid}, signal.SIGCONT)"),
        format!("signal.pidfd_send_signal(os.pidfd_open({pid}), signal.SIGCONT)"),
        format!("fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})"),
        "os.kill(os.getppid(), signal.SIGCONT)".into(),
        "os.kill(0, signal.SIGCONT)".into(),
        format!("open('/proc/{pid}/environ').read()"),
    ];
    for code in forbidden {
        assert!(!works(&up, "s", &code), "{code}");
    }
    assert_eq!(attempt(&up, "s", "[(p := subprocess.Popen(['sleep', '60'])).kill(), p.wait()][1]")["gave"], "-9");
}

#[test]
fn with_no_supervisor_only_what_needs_none_starts() {
    let user = User::new();
    let network = |network| prober(json!({ "network": network }));
    let servers = json!({ "open": network(json!(true)), "closed": network(json!(false)), "listed": network(json!(["127.0.0.1"])) });
    user.write_servers(servers);
    let up = Up::start(&lacking(&user, &["NO_LISTENER"]));
    assert!(works(&up, "open", "socket.socket()") && !works(&up, "open", "socket.socket(socket.AF_UNIX)"));
    assert!(!works(&up, "closed", "socket.socket()"));
    assert_has(&up.user.get_server("listed", 60)["stderr_tail"], "a list of hosts needs a seccomp listener");
    drop(up);
    let up = Up::start(&lacking(&user, &["NO_LISTENER", "LANDLOCK_4"]));
    assert_has(&up.user.get_server("open", 60)["stderr_tail"], "stopping its signals");
}
