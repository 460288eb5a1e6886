//! Seeded callers that ask, answer, cancel and leave, while their server is restarted.

use std::{collections::BTreeSet, thread};

use serde_json::{Value, json};

use crate::support::{
    User,
    client::Client,
    questioning::{notes, person, user_with},
    up::Up,
};

const CALLERS: u64 = 4;
const CALLS: u32 = 25;

/// Returns the writes that this caller approved, and the writes that it was told had run.
fn act(user: &User, seed: u64) -> (Vec<String>, Vec<String>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut client = person(user, &["serve"]);
    let mut allowed = Vec::new();
    let mut done = Vec::new();
    for id in 1..=CALLS {
        let tag = format!("<{seed}.{id}>");
        let tool = if random.bool() { "write" } else { "confirm" };
        let choice =
            random.choice(["accept", "accept", "accept", "accept", "decline", "decline", "give up", "leave"]).unwrap();
        if random.u8(..15) == 0 {
            user.run(&["restart", "fx"]);
        }
        client.begin(id, tool, json!({ "tag": tag }));
        let Some(result) = follow(&mut client, id, &tag, choice) else {
            if choice == "leave" {
                client = person(user, &["serve"]);
            }
            continue;
        };
        allowed.extend((tool == "write" && choice == "accept").then(|| tag.clone()));
        match (tool, result["status_code"] == 200) {
            ("write", true) => done.push(tag),
            ("confirm", true) if result["body"]["action"] == "accept" => {
                assert_eq!(result["body"]["content"]["word"], tag)
            }
            _ => {}
        }
    }
    (allowed, done)
}

/// `None` if the call was given up at its question.
fn follow(client: &mut Client, id: u32, tag: &str, choice: &str) -> Option<Value> {
    loop {
        let message = client.receive();
        if message["method"] == "elicitation/create" {
            assert!(message["params"]["message"].as_str().unwrap().contains(tag), "{tag} got {message}");
            match choice {
                "give up" => client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } })),
                "leave" => {}
                _ => {
                    client.answer(&message, choice, json!({ "word": tag }));
                    continue;
                }
            }
            return None;
        } else if message["id"] == id && message["method"].is_null() {
            return serde_json::from_str(message["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
        }
    }
}

#[test]
fn no_call_runs_without_its_yes_or_twice_and_no_one_gets_anothers_question() {
    let up = Up::with_flags(&user_with(json!({ "askTools": ["write"] })), &["--elicitation"]);
    let user = &up.user;
    let outcomes: Vec<_> = thread::scope(|scope| {
        let callers: Vec<_> = (0..CALLERS).map(|seed| scope.spawn(move || act(user, seed))).collect();
        callers.into_iter().map(|caller| caller.join().unwrap()).collect()
    });
    let tag_of =
        |arguments: &String| serde_json::from_str::<Value>(arguments).unwrap()["tag"].as_str().unwrap().to_owned();
    let ran: Vec<_> = notes(user, "ran ").iter().map(tag_of).collect();
    let (allowed, done): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
    let [allowed, done, once] = [allowed.concat(), done.concat(), ran.clone()].map(BTreeSet::from_iter);
    assert!(
        once.len() == ran.len() && once.is_subset(&allowed) && done.is_subset(&once),
        "{ran:?} {allowed:?} {done:?}"
    );
    assert!(done.len() >= 10, "{done:?}");
}
