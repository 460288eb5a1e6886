//! Whole files over `wasi:filesystem`.

use std::{
    io::{self, ErrorKind},
    path::Path,
    time::Duration,
};

use super::bindings::wasi::{
    clocks::wall_clock::{self, Datetime},
    filesystem::{
        preopens,
        types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags},
    },
};
use crate::platform::File;

/// Hosts copy what they are handed, so a large file goes in pieces.
const CHUNK_BYTES: usize = 1 << 20;

/// The granted folder nearest to `path`, and the rest of the path.
fn locate(path: &str) -> io::Result<(Descriptor, String)> {
    let mut nearest: Option<(Descriptor, String)> = None;
    for (folder, name) in preopens::get_directories() {
        let Some(rest) = relative_to(&name, path) else { continue };
        if nearest.as_ref().is_none_or(|(_, shortest)| rest.len() < shortest.len()) {
            nearest = Some((folder, rest.to_owned()));
        }
    }
    nearest.ok_or_else(|| io::Error::other("the host grants no folder that holds it"))
}

fn relative_to<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder == "." && Path::new(path).is_relative() {
        return Some(path);
    }
    Path::new(path).strip_prefix(folder).ok()?.to_str()
}

fn error(code: ErrorCode) -> io::Error {
    match code {
        ErrorCode::NoEntry => ErrorKind::NotFound.into(),
        ErrorCode::Access | ErrorCode::NotPermitted | ErrorCode::ReadOnly => ErrorKind::PermissionDenied.into(),
        ErrorCode::InsufficientSpace | ErrorCode::Quota => ErrorKind::StorageFull.into(),
        other => io::Error::other(other.name()),
    }
}

pub fn read(path: &str, limit: usize) -> io::Result<File> {
    let (folder, path) = locate(path)?;
    let file =
        folder.open_at(PathFlags::SYMLINK_FOLLOW, &path, OpenFlags::empty(), DescriptorFlags::READ).map_err(error)?;
    let stat = file.stat().map_err(error)?;
    if stat.size > limit as u64 {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let size = stat.size as usize;
    let mut bytes = Vec::with_capacity(size);
    while bytes.len() < size {
        let (chunk, _) = file.read(CHUNK_BYTES.min(size - bytes.len()) as u64, bytes.len() as u64).map_err(error)?;
        if chunk.is_empty() {
            break;
        }
        bytes.extend(chunk);
    }
    let since_epoch = |time: Datetime| Duration::new(time.seconds, time.nanoseconds);
    let written = stat.data_modification_timestamp.map(since_epoch).unwrap_or_default();
    Ok(File { bytes, age: since_epoch(wall_clock::now()).saturating_sub(written) })
}

/// In place, because WASI cannot give a new file the old one's mode. The file is cut to length last,
/// so that it is never empty.
pub fn write(path: &str, bytes: &[u8]) -> io::Result<()> {
    let (folder, path) = locate(path)?;
    for (end, _) in path.match_indices('/') {
        // Opening the file reports whatever matters of a failure here.
        folder.create_directory_at(&path[..end]).unwrap_or_default();
    }
    let file =
        folder.open_at(PathFlags::SYMLINK_FOLLOW, &path, OpenFlags::CREATE, DescriptorFlags::WRITE).map_err(error)?;
    let mut done = 0;
    while done < bytes.len() {
        let rest = &bytes[done..];
        match file.write(&rest[..rest.len().min(CHUNK_BYTES)], done as u64).map_err(error)? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => done += written as usize,
        }
    }
    file.set_size(done as u64).map_err(error)
}

pub fn remove(path: &str) -> io::Result<()> {
    let (folder, path) = locate(path)?;
    folder.unlink_file_at(&path).map_err(error)
}
