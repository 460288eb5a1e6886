//! A database's key, schema and TLS, and moving a home folder's data in and out.

use std::{fs, process::Command};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::json;

use super::administrator;
use crate::{
    support::{
        ROOT, User, assert_has,
        postgres::{Postgres, sql},
        up::Up,
    },
    team::{add_key, personal::set_secret},
};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_key_or_a_newer_schema_stops_the_gateway_and_changes_nothing() {
    let postgres = Postgres::start();
    let admin = administrator(&postgres, json!({ "mcpServers": {} }));
    let database = admin.variable("MCPO_STORE_URL");
    set_secret(&admin, &[], "the plain value");
    let records = || sql(database, "SELECT name, encode(content, 'escape') FROM mcpo_records").unwrap();
    let before = records();
    assert!(before.contains("secrets.json") && !before.contains("plain value") && !before.contains("TOKEN"));

    let refusal = |user: &User| {
        let ran = user.run(&["up", "--port", "0"]);
        assert_ne!(ran.code, 0);
        assert_ne!(user.granted().run(&["key", "add", "a"]).code, 0);
        ran.stderr
    };
    assert_has(&refusal(&admin.with("MCPO_STORE_KEY", "another key, just as long")), "is not the key");
    assert_has(&refusal(&admin.with("MCPO_STORE_KEY", "")), "MCPO_STORE_KEY");
    sql(database, "UPDATE mcpo_store SET version = 2").unwrap();
    assert_has(&refusal(&admin), "later release");
    assert_eq!(records(), before);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_command_does_not_edit_another_store_than_its_gateways() {
    let postgres = Postgres::start();
    let up = Up::start(&administrator(&postgres, json!({ "mcpServers": {} })));
    add_key(&up.user, "a", &[]);
    let ran = up.user.with("MCPO_STORE_URL", "").granted().run(&["key", "remove", "a"]);
    assert_has(&ran.stderr, "the running gateway keeps its data in the database 127.0.0.1");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_checks_the_certificate() {
    let mut authority = CertificateParams::new([]).unwrap();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    let mut postgres = Postgres::start();
    let admin = administrator(&postgres, json!({}));
    let list =
        |query: &str| admin.storing_in(&format!("{}?{query}", admin.variable("MCPO_STORE_URL"))).run(&["key", "list"]);
    assert_has(&list("sslmode=require").stderr, "does not support TLS");

    postgres.stop();
    postgres.save("server.crt", &certificate.pem());
    postgres.save("server.key", &key.serialize_pem());
    postgres.resume(&["-l"]);
    assert_has(&list("sslmode=verify-full").stderr, "sslrootcert");
    let roots = admin.save("roots.pem", &authority.pem());
    assert_eq!(list(&format!("sslmode=verify-full&sslrootcert={}", roots.display())).code, 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn all_that_earlier_releases_stored_goes_in_and_comes_out() {
    let postgres = Postgres::start();
    let database = postgres.new_database();
    let [source, destination] = [(); 2].map(|()| User::bare().granted());
    let fixtures = [
        "version-1/api-key",
        "version-1/results",
        "version-1-gateway/pins",
        "version-1-gateway/tokens",
        "version-1-team/home/.",
    ];
    let copy = Command::new("cp")
        .arg("-r")
        .args(fixtures)
        .arg(source.path("home"))
        .current_dir(format!("{ROOT}/tests/fixtures"))
        .status();
    assert!(copy.unwrap().success());

    assert_has(&source.with("MCPO_PRIVILEGES", "").storing_in(&database).run(&["store", "import"]).stderr, "--grant");
    assert_eq!(source.storing_in(&database).run(&["store", "import"]).code, 0);
    assert_has(&source.storing_in(&database).run(&["store", "import"]).stdout, "0 records, 0 results and 0 past calls");
    assert_eq!(destination.storing_in(&database).run(&["store", "export"]).code, 0);
    let mut names = Vec::from(["api-key", "keys.json", "secrets.json"].map(String::from));
    for folder in ["pins", "tokens", "results"] {
        let files = fs::read_dir(source.path(&format!("home/{folder}"))).unwrap();
        names.extend(files.map(|file| format!("{folder}/{}", file.unwrap().file_name().display())));
    }
    for name in names.iter().filter(|name| !name.ends_with(".lock")) {
        let [before, after] =
            [&source, &destination].map(|user| fs::read_to_string(user.path("home").join(name)).expect(name));
        assert_eq!(before.trim_end(), after.trim_end(), "{name}");
    }
    let history = source.run(&["history", "--json"]).stdout;
    assert_has(&history, "ada");
    assert_eq!(destination.run(&["history", "--json"]).stdout, history);

    add_key(&destination, "new", &[]);
    assert_has(&destination.storing_in(&database).run(&["store", "import"]).stderr, "nothing was copied");
    assert_eq!(destination.storing_in(&database).run(&["store", "import", "--overwrite"]).code, 0);
    assert_has(&source.storing_in(&database).run(&["key", "list"]).stdout, "new");
}
