//! Two gateways behind the real nginx, with the config of `examples/`.

use std::{fs, os::unix::fs::symlink, thread};

use rustix::process::Signal;
use serde_json::json;

use super::{
    add_key, parsed,
    personal::{per_user, set_secret},
    send,
};
use crate::support::{
    Running, User, assert_has, eventually,
    mcpo::free_port,
    mock::request,
    up::{Up, signal},
};

#[test]
fn an_edit_follows_a_link_so_a_removed_key_stops_working_on_both() {
    let admin = User::new();
    admin.write_servers(json!({ "s": per_user() }));
    let key = add_key(&admin, "a", &[]);
    set_secret(&admin, &["--user", "a"], "first-value");
    let replica = User::bare().with("MCPO_CONFIG_PATH", admin.config_path().display());
    let files = ["home/keys.json", "home/secrets.json"];
    for file in files {
        symlink(admin.path(file), replica.path(file)).unwrap();
    }
    let gateways = [&admin, &replica].map(Up::start);
    let statuses =
        || gateways.each_ref().map(|up| send(up, &key, "GET /s/openapi.json", json!({})).second_word().to_owned());
    assert_eq!(statuses(), ["200"; 2]);

    set_secret(&replica, &[], "second-value");
    assert_has(&fs::read_to_string(admin.path("home/secrets.json")).unwrap(), "second-value");
    assert_eq!(replica.granted().run(&["key", "remove", "a"]).code, 0);
    eventually("both refuse the key", || statuses() == ["403"; 2]);
    assert!(files.iter().all(|file| replica.path(file).is_symlink()));
}

#[test]
#[ignore = "needs nginx"]
fn one_is_killed_under_load_and_the_other_takes_over() {
    let admin = User::new();
    admin.write_servers(json!({ "s": per_user() }));
    let keys = ["a", "b"].map(|name| (name, add_key(&admin, name, &[])));
    keys.iter().for_each(|(name, _)| set_secret(&admin, &["--user", name], &format!("secret of {name}")));
    let [doomed, lasting] = [(); 2].map(|()| {
        let replica = User::bare().with("MCPO_CONFIG_PATH", admin.config_path().display());
        ["home/keys.json", "home/secrets.json"]
            .iter()
            .for_each(|file| symlink(admin.path(file), replica.path(file)).unwrap());
        Up::with_flags(&replica, &["--root-path", "/tools"])
    });
    let address = |up: &Up| up.url[7..].replace("/tools", "");
    let url = format!("127.0.0.1:{}", free_port());
    let config = include_str!("../../../examples/nginx-gateways.conf").replace("127.0.0.1:8001", &address(&doomed));
    let config = config.replace("127.0.0.1:8002", &address(&lasting)).replace("127.0.0.1:8000", &url);
    let mut nginx = admin.program("nginx");
    nginx
        .args(["-g", "master_process off;", "-p"])
        .arg(admin.path(""))
        .arg("-c")
        .arg(admin.save("nginx.conf", &config));
    let _nginx = Running(nginx.stderr(std::process::Stdio::null()).spawn().unwrap());
    eventually("nginx listens", || std::net::TcpStream::connect(&url).is_ok());

    let ask = |key: &str, line: &str, body: &str| request(&url, line, &[&format!("Authorization: Bearer {key}")], body);
    assert_eq!(parsed(&ask(&keys[0].1, "GET /tools/s/openapi.json", ""))["servers"][0]["url"], "/tools/s");
    assert_has(&request(&url, "GET /tools/", &["Accept: text/html"], "").body, "@page/main.js");
    assert_has(&ask(&keys[0].1, "POST /tools/@page/api", r#"{"ask":"servers"}"#).body, r#""name":"s""#);
    thread::scope(|scope| {
        for (name, key) in &keys {
            scope.spawn(|| {
                let mut failures = 0;
                for round in 0..200 {
                    if (*name, round) == ("a", 50) {
                        signal(doomed.process.0.id().into(), Signal::KILL);
                    }
                    let reply = ask(key, "POST /tools/s/try", r#"{"code": "os.environ['TOKEN']"}"#);
                    match reply.second_word() {
                        "200" => assert_eq!(parsed(&reply)["gave"], format!("secret of {}", *name)),
                        _ => failures += 1,
                    }
                }
                // Only a call that the dead replica had taken, which must not be sent again.
                assert!(failures <= 1, "{failures} calls failed");
            });
        }
    });
}
