//! What a call sends, and what comes back.

use serde_json::json;

use super::shop;
use crate::support::{assert_has, client::Client, each};

#[test]
fn arguments_fill_their_places_and_a_body_has_its_form() {
    let (service, up) = shop(json!({}));
    let sent = |tool: &str, arguments: &str| {
        assert_eq!(up.post(&format!("s/{tool}"), &[], arguments).second_word(), "200");
        service.requests().pop().unwrap()
    };
    let read = sent("getItem", r#"{"id": "a/b?c", "id_query": 1.10, "tags": ["x&y", "z"], "X-Tenant": "one"}"#);
    assert_eq!(read.second_word(), "/v2/items/a%2Fb%3Fc?id=1.10&tags=x%26y&tags=z");
    assert!(read.head.contains("x-tenant: one") && read.head.contains("x-api-key: the-entrys-key"));
    let exact = r#"{"n":123456789012345678901234567890.10,"next":{"n":null}}"#;
    assert_eq!(sent("sendJson", &format!(r#"{{"body": {exact}}}"#)).body, exact);
    assert_eq!(sent("sendForm", r#"{"body": {"a": "1 &", "b": [2, 3]}}"#).body, "a=1%20%26&b=2&b=3");
    let text = sent("sendText", r##"{"body": "# Hi"}"##);
    assert!(text.body == "# Hi" && text.head.contains("content-type: text/markdown"));
    let upload = sent("upload", r#"{"body": {"note": "n", "file": "data:text/csv;name=a.csv;base64,MSwy"}}"#);
    assert_has(&upload.body, "name=\"file\"; filename=\"a.csv\"\r\nContent-Type: text/csv\r\n\r\n1,2\r\n--");
    assert!(sent("delete_items_id", r#"{"id": "7"}"#).head.starts_with("DELETE /v2/items/7 "));
}

#[test]
fn no_argument_changes_where_a_request_goes_on_any_route() {
    let (service, up) = shop(json!({}));
    let (mut client, _) = Client::greeted(&mut up.user.command(&["serve", "--server", "s"]), json!({}));
    for arguments in [
        json!({ "id": ".." }),
        json!({ "id": "a/../../b" }),
        json!({ "id": "" }),
        json!({ "id": "1", "X-Api-Key": "mine" }),
        json!({ "id": "1", "admin": true }),
        json!({ "id": "1", "tags": { "admin": true } }),
        json!({ "id": "1", "X-Tenant": "a\r\nHost: other" }),
    ] {
        assert_ne!(up.post("s/getItem", &[], &arguments.to_string()).second_word(), "200", "{arguments}");
        let result = client.request("tools/call", json!({ "name": "getItem", "arguments": arguments }));
        assert_eq!(result["result"]["isError"], true, "{result}");
    }
    assert_has(&up.post("s/getItem", &[], r#"{"id": "moved"}"#).body, "307 Temporary Redirect (location: /v2/items/1)");
    assert_eq!(service.requests().len(), 2);
}

#[test]
fn a_reply_keeps_its_digits_pages_pictures_and_words_and_loses_its_secrets() {
    let (_service, up) = shop(json!({}));
    let get = |id: &str| up.user.call("s", "getItem", json!({ "id": id }));
    assert_eq!(up.post("s/getItem", &[], r#"{"id": "paged"}"#).body, "[1.10]");
    assert_eq!(get("paged")["structured"], json!({ "headers": { "link": "</next>; rel=\"next\"" } }));
    assert_eq!(up.post("s/getItem", &[], r#"{"id": "picture"}"#).body, r#""data:image/png;base64,iVBORw==""#);
    assert_has(&get("gone"), "404 Not Found");
    assert_has(&get("gone"), "sold out");
    assert_has(&get("1")["body"]["head"], "x-api-key: [secret X-Api-Key]");
}

#[test]
fn rules_and_approval_follow_the_methods() {
    let (service, up) = shop(json!({ "askTools": ["delete_*"], "disabledTools": ["upload"] }));
    assert_eq!(up.post("s/delete_items_id", &[], r#"{"id": "7"}"#).second_word(), "428");
    assert_eq!(up.post("s/upload", &[], "{}").second_word(), "404");
    assert_eq!(service.requests().len(), 1);
    let (mut reader, _) = Client::greeted(&mut up.user.command(&["serve", "--server", "s", "--read-only"]), json!({}));
    assert_eq!(each(&reader.tools(), "name"), ["getItem"]);
    let (mut writer, _) = Client::greeted(&mut up.user.command(&["serve", "--server", "s"]), json!({}));
    assert_eq!(writer.tools()[1]["annotations"]["destructiveHint"], true);
}
