//! The properties of masking.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::*;

/// Seeded and quick, unless `scripts/fuzz` sets `PROPTEST_RNG_SEED` and `PROPTEST_CASES`.
fn config() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

/// Some secrets, and a text made of them, of their starts and of other words. The few letters make them overlap.
fn secrets_and_text() -> impl Strategy<Value = (Vec<String>, String)> {
    let word = "[nn0u]{1,4}|[n0u\"\\\\\n\u{1}é😀]{1,6}";
    let piece = (any::<prop::sample::Index>(), 0..8_usize, word);
    (vec(word, 1..4), vec(piece, 0..8)).prop_map(|(secrets, pieces)| {
        let mut text = String::new();
        for (index, length, other) in pieces {
            text.extend(index.get(&secrets).chars().take(length).chain(other.chars().skip(1)));
        }
        (secrets, text)
    })
}

fn masker(secrets: &[String], placeholder: Placeholder) -> Masker {
    Masker::new(secrets.iter().zip(iter::repeat(placeholder)), 1)
}

/// A JSON string in which `choices` pick the spelling of each character.
fn spelled(text: &str, choices: &mut impl Iterator<Item = u8>) -> String {
    let mut json = String::from('"');
    for character in text.chars() {
        let units = character.encode_utf16(&mut [0; 2]).to_vec();
        let usual = Value::from(character.to_string()).to_string();
        match choices.next().unwrap_or_default() {
            1 => json.extend(units.iter().map(|unit| format!("\\u{unit:04x}"))),
            2 => json.extend(units.iter().map(|unit| format!("\\u{unit:04X}"))),
            3 if character == '/' => json += r"\/",
            _ => json += &usual[1..usual.len() - 1],
        }
    }
    json + "\""
}

/// `text` in a JSON string, within JSON text that is in a string again, `levels` times over.
fn nested(text: &str, levels: usize, choices: &[u8]) -> String {
    let mut choices = choices.iter().copied().cycle();
    (0..levels).fold(text.into(), |inner: String, _| format!("[1.10, {}]", spelled(&inner, &mut choices)))
}

fn innermost(json: &str, levels: usize) -> String {
    (0..levels).fold(json.into(), |outer: String, _| serde_json::from_str::<(f64, String)>(&outer).unwrap().1)
}

/// Any characters, with those that JSON escapes well represented. The `§` is in no other text, and the angle
/// brackets leave no doubt about where a match starts and ends.
fn any_secret() -> impl Strategy<Value = String> {
    let character = prop_oneof![any::<char>(), prop::sample::select(vec!['"', '\\', '/', '\n', 'n', 'u', 'é', '😀'])];
    (vec(character.clone(), 0..6), vec(character, 7..20))
        .prop_map(|(start, end)| ['<'].into_iter().chain(start).chain(['§']).chain(end).chain(['>']).collect())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_secret_of_any_characters_is_masked_in_any_spelling_at_any_depth(
        secret in any_secret(),
        around in "[^§]{0,12}",
        levels in 1..5_usize,
        choices in vec(0..8_u8, 1..20),
    ) {
        let masker = Masker::named(&[("KEY".to_owned(), secret.clone())]);
        let reply = nested(&format!("{around} {secret} {around}"), levels, &choices);
        let masked = masker.mask_json_text(&reply);
        prop_assert_eq!(innermost(&masked, levels), format!("{around} [secret KEY] {around}"));
        prop_assert!(masker.find(masked.as_bytes()).is_none());

        let harmless = nested(&around, levels, &choices);
        prop_assert!(matches!(masker.mask_json_text(&harmless), Cow::Borrowed(same) if same == harmless));
    }

    #[test]
    fn no_secret_is_left_and_text_without_one_is_unchanged((secrets, text) in secrets_and_text()) {
        let has_secret = |text: &str| secrets.iter().any(|secret| text.contains(secret));
        let masked = masker(&secrets, Placeholder::Mask).mask_text(&text);
        prop_assert!(!has_secret(&masked));
        prop_assert!(masked == text || has_secret(&text) || text.contains('\\'));

        let overwritten = masker(&secrets, Placeholder::SameLength).mask_text(&text);
        prop_assert_eq!(overwritten.len(), text.len());
        prop_assert!(overwritten.bytes().zip(text.bytes()).all(|(new, old)| new == old || new == b'*'));
        prop_assert!(!has_secret(&overwritten));
    }

    #[test]
    fn a_json_string_is_masked_as_its_text_is((secrets, text) in secrets_and_text()) {
        let masker = masker(&secrets, Placeholder::Mask);
        let document = |text: &str| json!([1000, null, { text: text }]);
        let masked: Value = serde_json::from_str(&masker.mask_json_text(&document(&text).to_string())).unwrap();
        prop_assert_eq!(masked, document(&masker.mask_text(&text)));
    }

    #[test]
    fn a_stream_is_masked_as_the_whole_is((secrets, text) in secrets_and_text(), chunk_bytes in 1..12_usize) {
        for placeholder in [Placeholder::Mask, Placeholder::SameLength] {
            let masker = masker(&secrets, placeholder);
            let whole = replace(text.as_bytes(), masker.in_nested(text.as_bytes(), 0)).into_owned();
            let mut stream = masker.into_stream();
            let mut output = Vec::new();
            for chunk in text.as_bytes().chunks(chunk_bytes) {
                output.extend(stream.push(chunk));
                prop_assert!(secrets.iter().any(|secret| stream.pending_bytes() < secret.len()));
            }
            output.extend(stream.finish());
            prop_assert_eq!(output, whole);
        }
    }
}

#[test]
fn each_secret_has_its_own_placeholder_and_one_within_another_has_none() {
    let secrets = [("pass", "[A]"), ("password", "[B]"), ("word-list", "[C]")];
    let masker = Masker::new(secrets.map(|(secret, name)| (secret, Placeholder::Named(name.into()))), 1);
    assert_eq!(masker.mask_text("pass password password-list"), "[A] [B] [B][C]");
}

#[test]
fn a_short_secret_is_masked_in_a_log_and_not_in_a_reply() {
    let secrets = ["abc".to_owned(), "test".to_owned(), "first line\nsecond line".to_owned()];
    assert_eq!(Masker::for_logs(&secrets).mask_text("abc test second line"), "abc *** ***");
    assert_eq!(Masker::for_replies(&secrets).mask_text("abc test"), "abc test");
}

#[test]
fn a_stream_holds_back_only_what_could_start_a_secret() {
    let mut stream = Masker::keeping_length(["secret-key"]).into_stream();
    assert_eq!(stream.push(b"an event\n\n"), b"an event\n\n");
    assert_eq!(stream.push(b"a secsecret"), b"a sec");
    assert_eq!(stream.pending_bytes(), "secret".len());
    assert_eq!(stream.push(b"-key sec"), b"********** ");
    assert_eq!(stream.finish(), b"sec");
}

#[test]
fn a_secret_is_found_in_pythons_repr() {
    let masker = Masker::named(&[("KEY".to_owned(), "it's\n\\ \u{1}\u{e0041}".to_owned())]);
    assert_eq!(masker.mask_text(r"{'message': 'no it\'s\n\\ \x01\U000e0041'}"), "{'message': 'no [secret KEY]'}");
}

#[test]
fn a_number_that_is_a_named_secret_becomes_a_string() {
    let masker = Masker::named(&[("P\"IN".to_owned(), "12345678".to_owned())]);
    let masked = masker.mask_json_text(r#"{"a":[12345678,112345678,0.12345678],"b":"12345678"}"#);
    assert_eq!(masked, r#"{"a":["[secret P_IN]",112345678,0.12345678],"b":"[secret P_IN]"}"#);
    assert_eq!(masker.mask_json_text("12345678"), r#""[secret P_IN]""#);
}

#[test]
fn a_secret_is_found_wherever_a_piece_would_end() {
    let masker = Masker::named(&[("KEY".to_owned(), "two é words".to_owned())]);
    for padding in PIECE_BYTES - 20..PIECE_BYTES + 2 {
        let reply = |middle| format!(r#""{}{middle},\\{middle}""#, ",".repeat(padding));
        assert!(masker.mask_json_text(&reply(r"two \u00e9 words")) == reply("[secret KEY]"), "{padding}");
    }
}

#[test]
fn input_that_is_cut_off_is_masked_as_far_as_it_goes() {
    let masker = Masker::for_replies(["a/secret"]);
    for end in ["", "\\", "\\u12", "\\ud83d", "\\ud83d\\u", "\\x", "\\U0011", "\\UFFFFFFFF", "\" \""] {
        assert_eq!(masker.mask_json_text(&format!(r#""a\/secret{end}"#)), format!("\"***{end}"));
    }
}

#[test]
fn a_secret_in_a_url_is_found() {
    let masker = Masker::named(&[("KEY".into(), "ab+c/d e!=".into())]);
    for spelling in ["ab%2Bc%2Fd%20e%21%3D", "ab%2Bc/d%20e%21%3D", "ab%2Bc%2Fd%20e!%3D", "ab%2Bc%2Fd+e%21%3D"] {
        assert_eq!(masker.mask_text(&format!("GET /?key={spelling}&x=1")), "GET /?key=[secret KEY]&x=1");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn base64_with_a_secret_in_it_still_decodes_and_has_its_placeholder(
        secret in "[!-~]{11,60}",
        before in vec(any::<u8>(), 0..9),
        after in vec(any::<u8>(), 0..9),
    ) {
        use base64::prelude::*;
        let named = [("KEY".to_owned(), secret.clone())];
        let file = [&before, secret.as_bytes(), &after].concat();
        for alphabet in [BASE64_STANDARD, BASE64_URL_SAFE] {
            // PHP escapes each slash.
            let json = json!(alphabet.encode(&file)).to_string().replace('/', r"\/");
            let masked: String = serde_json::from_str(&Masker::named(&named).mask_json_text(&json)).unwrap();
            let decoded = alphabet.decode(&masked).unwrap();
            prop_assert!(decoded.starts_with(&before) && decoded.ends_with(&after));
            prop_assert!(decoded.len() == file.len() || secret.len() < 16);
            let middle = str::from_utf8(&decoded[before.len()..decoded.len() - after.len()]).unwrap();
            let (shown_first, rest) = middle.split_once("[secret KEY]").unwrap();
            prop_assert!(shown_first.len() <= 2 && rest.trim_start_matches('*').len() <= 2, "{middle}");
            // A model may edit the file before it sends it back.
            let edited = alphabet.encode([&after, &decoded[..]].concat());
            prop_assert!(Masker::for_placeholders(&named).find(edited.as_bytes()).is_some());
        }
    }
}
