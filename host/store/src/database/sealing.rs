//! Encrypts what goes into the database, with ChaCha20-Poly1305 under a key that is derived from `MCPO_STORE_KEY`.

use std::io;

use mcpo_tools_shared::Error;
use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    hkdf::{HKDF_SHA256, Salt},
};

const MIN_KEY_BYTES: usize = 16;
const PURPOSE: &[u8] = b"mcpo-tools store 1";

pub struct Sealer(LessSafeKey);

impl Sealer {
    pub fn new(key: Option<&str>) -> Result<Self, Error> {
        let key = key.filter(|key| key.len() >= MIN_KEY_BYTES).ok_or_else(|| {
            Error::usage(format!("MCPO_STORE_URL needs an MCPO_STORE_KEY of at least {MIN_KEY_BYTES} characters")).hint(
                "Every replica and command takes the same one. `openssl rand -hex 32` makes one for a new database.",
            )
        })?;
        let secret = Salt::new(HKDF_SHA256, PURPOSE).extract(key.as_bytes());
        let derived = secret.expand(&[PURPOSE], &CHACHA20_POLY1305).map_err(Error::internal)?;
        Ok(Self(LessSafeKey::new(UnboundKey::from(derived))))
    }

    /// The ciphertext and then its nonce. It opens only under the same `place`, so no row can be put in another's stead.
    pub fn seal(&self, place: &str, content: &[u8]) -> io::Result<Vec<u8>> {
        let failed = || io::Error::other("it cannot be encrypted");
        let mut nonce = [0; NONCE_LEN];
        getrandom::fill(&mut nonce).map_err(|_| failed())?;
        let mut sealed = content.to_vec();
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(place), &mut sealed)
            .map_err(|_| failed())?;
        sealed.extend(nonce);
        Ok(sealed)
    }

    pub fn open(&self, place: &str, sealed: &[u8]) -> io::Result<Vec<u8>> {
        let refused = || io::Error::new(io::ErrorKind::InvalidData, "it cannot be decrypted with MCPO_STORE_KEY");
        let (ciphertext, nonce) = sealed.split_last_chunk().ok_or_else(refused)?;
        let mut content = ciphertext.to_vec();
        let opened = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(place), &mut content);
        let length = opened.map_err(|_| refused())?.len();
        content.truncate(length);
        Ok(content)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_opens_it_in_the_same_place() {
        let [sealer, other] =
            ["the first key of all", "the second key of all"].map(|key| Sealer::new(Some(key)).unwrap());
        let sealed = sealer.seal("here", b"content").unwrap();
        assert_eq!(sealer.open("here", &sealed).unwrap(), b"content");
        assert_ne!(sealer.seal("here", b"content").unwrap(), sealed);
        for opened in [other.open("here", &sealed), sealer.open("there", &sealed), sealer.open("here", &sealed[1..])] {
            assert!(opened.is_err());
        }
        assert!(sealer.open("here", b"").is_err());
    }
}
