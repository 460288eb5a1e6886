//! All that is known of plain mcpo's faults. `docs/mcpo.md` has them in a table.

pub mod connecting;
pub mod edits;
pub mod reload;
pub mod replies;
