//! Tells an address on the internet from one on this machine or its network.

use std::net::{IpAddr, Ipv4Addr};

/// The first address and the length of the prefix of each range that does not lead to the internet.
const SPECIAL_RANGES: [([u8; 4], u32); 10] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([224, 0, 0, 0], 3),
];

pub fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => SPECIAL_RANGES
            .iter()
            .all(|(first, bits)| (address.to_bits() ^ u32::from_be_bytes(*first)) >> (32 - bits) != 0),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 lead to an IPv4 address, and Teredo to any.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}
