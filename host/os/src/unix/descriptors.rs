//! Passes open descriptors to another process, over a Unix socket.

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::{
    io::retry_on_intr,
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        recvmsg, sendmsg,
    },
};

const MAX_DESCRIPTORS: usize = 4;
const SPACE: usize = rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS));

pub fn send<const N: usize>(socket: impl AsFd, descriptors: &[BorrowedFd; N], flags: SendFlags) -> io::Result<()> {
    const { assert!(N <= MAX_DESCRIPTORS) };
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(descriptors));
    Ok(sendmsg(socket, &[IoSlice::new(&[0])], &mut control, flags).map(drop)?)
}

/// `None` if the socket has closed, or has brought another number of descriptors.
pub fn receive<const N: usize>(socket: impl AsFd, flags: RecvFlags) -> Option<[OwnedFd; N]> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)).ok()?;
    let RecvAncillaryMessage::ScmRights(descriptors) = control.drain().next()? else { return None };
    descriptors.collect::<Vec<_>>().try_into().ok()
}
