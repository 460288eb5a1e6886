//! The proxy variables, for requests to a gateway.

use serde_json::json;

use crate::support::{User, assert_has, mock::Mock};

fn behind(proxy: &Mock, gateway: &str) -> User {
    let address = proxy.url.replace("//", "//me:pw@");
    let unset = ["ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"]
        .iter()
        .fold(User::of(gateway), |user, name| user.with(name, ""));
    ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"]
        .iter()
        .fold(unset, |user, name| user.with(name, &address))
}

#[test]
fn a_remote_gateway_is_reached_through_the_proxy() {
    let proxy = Mock::always(200, "7");
    assert_eq!(behind(&proxy, "http://gateway.invalid").call("s", "t", json!({}))["body"], 7);
    behind(&proxy, "https://gateway.invalid").call("s", "t", json!({}));
    let requests = proxy.requests();
    assert_has(&requests[0].head, "POST http://gateway.invalid/s/t ");
    assert_has(&requests[1].head, "CONNECT gateway.invalid:443 ");
    requests.iter().for_each(|request| assert_has(&request.head, "Basic bWU6cHc="));
}

#[test]
fn loopback_never_is() {
    let proxy = Mock::always(200, "7");
    let gateway = Mock::always(200, "8");
    for url in [gateway.url.clone(), gateway.url.replace("127.0.0.1", "localhost")] {
        assert_eq!(behind(&proxy, &url).call("s", "t", json!({}))["body"], 8);
    }
    assert!(proxy.requests().is_empty());
}
