//! The kernel's interface for answering another process's system calls: seccomp_unotify(2).
#![expect(unsafe_code, reason = "each call passes the struct that its request is defined with")]

use std::{
    ffi::{CStr, OsStr},
    io::{self, Write},
    mem,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::{ffi::OsStrExt, net::UnixStream},
    },
    path::PathBuf,
    sync::Arc,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    net::{RecvFlags, SendFlags},
};
use seccompiler::BpfProgram;

use crate::{confinement::Denial, unix::descriptors};

/// Has the kernel switch straight between the caller and the supervisor, on one processor. libc does not name these.
const SET_FLAGS: libc::Ioctl = 0x4008_2104;
const SYNC_WAKE_UP: libc::c_ulong = 1;
/// Most paths fit in this many bytes.
const SHORT_TEXT_BYTES: usize = 256;

#[derive(Clone)]
pub struct Listener(Arc<OwnedFd>);

/// A system call that waits for its answer.
pub struct Notification {
    pub number: i64,
    pub arguments: [u64; 6],
    /// The id of the thread that made it.
    pub thread: u32,
    id: u64,
    listener: Listener,
}

pub enum Verdict {
    /// The kernel carries it out. Its arguments can change first, so this must be safe whatever they are.
    Continue,
    Done,
    Fail(Errno),
}

impl Listener {
    /// Has this process's calls wait for whoever holds the result.
    pub fn install(filter: &BpfProgram) -> io::Result<Self> {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
        // A signal must not restart a call that the supervisor has carried out.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) } {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }.into())),
        }
    }

    pub fn send(self, channel: &UnixStream) -> io::Result<()> {
        descriptors::send(channel, &[self.0.as_fd()], SendFlags::empty())
    }

    /// `None` if the process runs with no supervisor, or not at all.
    pub fn receive(channel: &UnixStream) -> Option<Self> {
        let [listener] = descriptors::receive(channel, RecvFlags::CMSG_CLOEXEC)?;
        unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
        Some(Self(listener.into()))
    }

    /// `None` once every confined process has ended.
    pub fn next(&self) -> Option<Notification> {
        loop {
            let mut call: libc::seccomp_notif = unsafe { mem::zeroed() };
            // Receiving fails if the calling thread has been interrupted meanwhile.
            if self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).is_ok() {
                let number = call.data.nr.into();
                let arguments = call.data.args;
                return Some(Notification { number, arguments, thread: call.pid, id: call.id, listener: self.clone() });
            }
            let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
            if poll(&mut waiting, None).is_ok() && !waiting[0].revents().contains(PollFlags::IN) {
                return None;
            }
        }
    }

    fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<(), Errno> {
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
            -1 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
            _ => Ok(()),
        }
    }
}

impl Notification {
    /// The kernel ignores the upper half of an `int`.
    pub fn integer(&self, place: usize) -> i32 {
        self.arguments[place] as i32
    }

    /// Up to `length` bytes of the caller's memory, from where an argument points.
    pub fn read(&self, place: usize, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0_u8; length];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: self.arguments[place] as *mut _, iov_len: length };
        let count = unsafe { libc::process_vm_readv(self.thread as i32, &raw const ours, 1, &raw const theirs, 1, 0) };
        bytes.truncate(count.try_into().ok()?);
        Some(bytes)
    }

    /// The string that an argument points to.
    pub fn text(&self, place: usize) -> Option<PathBuf> {
        [SHORT_TEXT_BYTES, libc::PATH_MAX as usize].into_iter().find_map(|length| {
            let bytes = self.read(place, length)?;
            Some(OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes).ok()?.to_bytes()).into())
        })
    }

    /// Whether the caller still waits. If not, what was read under its id may be another process's, and must not be acted on.
    pub fn is_waiting(&self) -> bool {
        self.listener.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }).is_ok()
    }

    /// Where `/proc` shows the folder at which a relative path starts. `place` is that of its descriptor, if it has one.
    pub fn start_path(&self, place: Option<usize>) -> PathBuf {
        match place.filter(|place| self.integer(*place) != libc::AT_FDCWD) {
            Some(place) => self.descriptor_path(place).into(),
            None => format!("/proc/{}/cwd", self.thread).into(),
        }
    }

    /// Where `/proc` shows the descriptor that is an argument.
    pub fn descriptor_path(&self, place: usize) -> String {
        format!("/proc/{}/fd/{}", self.thread, self.integer(place))
    }

    pub fn answer(self, verdict: Verdict) {
        let (error, flags) = match verdict {
            Verdict::Continue => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Verdict::Done => (0, 0),
            Verdict::Fail(errno) => (-errno.raw_os_error(), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error, flags };
        let _ = self.listener.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    pub fn conclude(self, outcome: Result<(), Errno>) {
        self.answer(outcome.map_or_else(Verdict::Fail, |()| Verdict::Done));
    }

    /// Has the call return a new descriptor for `object`.
    pub fn answer_with(self, object: impl AsFd, closes_on_exec: bool) {
        if let Err(errno) = self.add(object, libc::SECCOMP_ADDFD_FLAG_SEND as u32, 0, closes_on_exec) {
            self.answer(Verdict::Fail(errno));
        }
    }

    /// Puts `object` in the place of the descriptor that is the first argument.
    pub fn replace_descriptor(&self, object: impl AsFd) -> Result<(), Errno> {
        self.add(object, libc::SECCOMP_ADDFD_FLAG_SETFD as u32, self.integer(0) as u32, true)
    }

    fn add(&self, object: impl AsFd, flags: u32, newfd: u32, closes_on_exec: bool) -> Result<(), Errno> {
        let srcfd = object.as_fd().as_raw_fd() as u32;
        let newfd_flags = if closes_on_exec { libc::O_CLOEXEC } else { 0 };
        let mut addition =
            libc::seccomp_notif_addfd { id: self.id, flags, srcfd, newfd, newfd_flags: newfd_flags as u32 };
        self.listener.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition)
    }
}

/// In one write, so that the server's own output does not come between. It goes before the answer, so that the gateway
/// has it by the time that the call fails.
pub fn report(key: &'static str, target: String) {
    let _ = io::stderr().write_all(format!("{}\n", Denial { key, target }).as_bytes());
}
