//! Where a document comes from, and what is refused.

use std::{fs::File, io::Write};

use serde_json::json;

use super::shop;
use crate::support::{
    User, assert_has,
    mock::Mock,
    up::{Engine, Up},
};

const SWAGGER: &str = "\u{feff}swagger: 2.0\r
host: elsewhere.example\r
paths:\r
  /notes:\r
    post:\r
      parameters:\r
        - {name: ids, in: query, type: array, items: {type: integer}, collectionFormat: pipes}\r
        - {name: key, in: query, type: string, required: true}\r
        - {name: text, in: formData, type: string, required: true}\r
      responses: {200: {description: Made}}\r
";

#[test]
fn add_takes_a_swagger_file_in_yaml_with_a_url() {
    let service = Mock::always(204, "");
    let up = Up::of(json!({}));
    up.user.save("api.yaml", SWAGGER);
    let add = |further: &[&str]| up.user.granted().run(&[&["add", "s", "--openapi", "api.yaml"], further].concat());
    assert_has(&add(&[]).stderr, "needs the service's url");
    assert_eq!(add(&["--url", &format!("{}/base/?key=k", service.url)]).code, 0);
    assert_eq!(up.user.servers()["s"]["type"], "openapi");
    assert_eq!(up.post("s/post_notes", &[], r#"{"ids": [1, 2], "body": {"text": "hi"}}"#).body, r#"{"status":204}"#);
    let sent = service.requests().pop().unwrap();
    assert_eq!([sent.second_word(), &sent.body], ["/base/notes?key=k&ids=1%7C2", "text=hi"]);
}

#[test]
fn an_operation_that_refers_to_another_document_is_named_and_nothing_is_fetched() {
    let (service, up) = shop(json!({}));
    assert_has(&up.user.run(&["show", "s", "--wait", "60"]).stdout, "Left out GET /far: it refers to");
    assert_eq!(service.requests().len(), 1);
}

#[test]
fn a_document_gets_no_credentials_from_another_origin_and_cannot_send_them_there() {
    let documents = Mock::always(200, SWAGGER);
    let service = Mock::always(200, "{}");
    let entry = json!({ "spec": documents.url, "url": service.url, "headers": { "Authorization": "Bearer private" } });
    let up = Up::of(json!({ "apart": entry, "misled": { "spec": documents.url } }));
    assert_eq!(up.user.get_server("apart", 60)["state"], "ready");
    assert_has(&up.user.get_server("misled", 60)["reason"], "elsewhere.example/, at another origin");
    assert!(documents.requests().iter().all(|request| !request.head.contains("private")));
}

#[test]
fn a_document_past_the_limit_or_of_another_kind_is_refused() {
    let endless = Mock::raw(|_, stream| stream.write_all(b"HTTP/1.1 200 X\r\ncontent-length: 99999999\r\n\r\n"));
    let page = Mock::always(200, "<html>Sign in</html>");
    let user = User::new();
    File::create(user.path("huge.json")).unwrap().set_len(65 << 20).unwrap();
    let file = json!({ "spec": "huge.json", "url": page.url });
    user.write_servers(json!({ "announced": { "spec": endless.url }, "file": file, "page": { "spec": page.url } }));
    let _up = Up::start(&user);
    for (server, words) in
        [("announced", "limit of 64 MiB"), ("file", "limit of 64 MiB"), ("page", "neither OpenAPI 3")]
    {
        assert_has(&user.get_server(server, 60)["reason"], words);
    }
}

#[test]
fn mcpo_cannot_run_one() {
    let entry = json!({ "type": "openapi", "spec": "http://127.0.0.1:9/openapi.json" });
    let user = User::new();
    assert_has(&user.granted().upsert("s", entry.clone())["message"], "only the built-in gateway");
    user.write_servers(json!({ "s": entry }));
    let _up = Engine::Mcpo.up(&user);
    assert_has(&user.get_server("s", 60)["reason"], "only the built-in engine");
}
