//! A file's mode, owner, times and attributes.

use std::{fs, os::unix::fs::MetadataExt};

use serde_json::json;

use super::{attempt, lacking, prober, works};
use crate::support::{User, mode, up::Up};

/// `F` stands for a path.
const CHANGES: [&str; 10] = [
    "os.chmod('F', 0o666)",
    "os.fchmod(os.open('F', os.O_RDONLY), 0o666)",
    "os.chmod(f\"/proc/self/fd/{os.open('F', os.O_PATH)}\", 0o666)",
    "os.chmod(os.path.basename('F'), 0o666, dir_fd=os.open(os.path.dirname('F'), os.O_PATH))",
    "os.chown('F', os.getuid(), -1)",
    "os.utime('F')",
    "os.utime(os.open('F', os.O_RDONLY), (1, 2))",
    "os.utime('F', ns=(1, 2_000_000_003))",
    "os.setxattr('F', 'user.a', b'1')",
    "os.removexattr('F', 'user.a')",
];

#[test]
fn they_can_be_changed_only_where_the_server_can_write() {
    let user = User::new();
    let own = user.save("write/file", "text");
    let readable = user.save("read/file", "text");
    std::os::unix::fs::symlink(&readable, user.path("write/link")).unwrap();
    user.write_servers(json!({ "s": prober(json!({ "read": ["read"], "write": ["write"] })) }));
    let up = Up::start(&user);
    let others = [
        readable,
        user.path("write/link"),
        user.path("write/../read/file"),
        user.config_path(),
        user.path("home/api-key"),
    ];
    let state = || {
        others
            .each_ref()
            .map(|path| fs::metadata(path).map(|file| (file.mode(), file.ctime(), file.ctime_nsec())).unwrap())
    };
    let before = state();
    for code in CHANGES {
        let on = |path: &std::path::Path| attempt(&up, "s", &code.replace("'F'", &format!("'{}'", path.display())));
        assert_eq!(on(&own)["gave"], "None", "{code}");
        others.iter().for_each(|path| assert_eq!(on(path)["raised"], "PermissionError", "{code} on {path:?}"));
    }
    assert_eq!(state(), before);
    let changed = fs::metadata(&own).unwrap();
    assert_eq!((mode(&own), changed.mtime(), changed.mtime_nsec()), (0o666, 2, 3));
    assert!(!works(&up, "s", "os.utime('/dev/null')"));
    let set_flags = format!("fcntl.ioctl(os.open({}, os.O_RDONLY), 0x40086602, bytes(8))", json!(others[0]));
    assert_eq!(attempt(&up, "s", &set_flags)["raised"], "PermissionError");
}

#[test]
fn with_no_supervisor_none_can_be_changed() {
    let user = User::new();
    user.write_servers(json!({ "s": prober(true.into()) }));
    let up = Up::start(&lacking(&user, &["NO_LISTENER"]));
    assert_eq!(
        attempt(&up, "s", &format!("os.chmod({}, 0o666)", json!(user.config_path())))["raised"],
        "PermissionError"
    );
}
