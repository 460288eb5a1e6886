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
    let relative = |folder: &str| {
        let path = Path::new(path);
        let rest = if folder == "." && path.is_relative() { path } else { path.strip_prefix(folder).ok()? };
        rest.to_str().map(str::to_owned)
    };
    let granted = preopens::get_directories().into_iter();
    let around = granted.filter_map(|(folder, name)| Some((folder, relative(&name)?)));
    around.min_by_key(|(_, rest)| rest.len()).ok_or_else(|| io::Error::other("the host grants no folder that holds it"))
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
    let size = usize::try_from(stat.size).ok().filter(|size| *size <= limit).ok_or(ErrorKind::FileTooLarge)?;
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
    while let Some(rest) = bytes.get(done..).filter(|rest| !rest.is_empty()) {
        match file.write(&rest[..rest.len().min(CHUNK_BYTES)], done as u64).map_err(error)? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => done += written as usize,
        }
    }
    file.set_size(done as u64).map_err(error)
}
