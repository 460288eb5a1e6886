//! mcpo's config: the file, which holds entries, which hold secrets.

pub mod confinement;
pub mod dotenv;
pub mod entry;
pub mod file;
pub mod gateway_section;
pub mod import;
pub mod projects;
pub mod published;
pub mod secrets;
pub mod spelling;
pub mod strings;
pub mod team;
