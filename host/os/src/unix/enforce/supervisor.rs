//! Hands each of a confined process's supervised calls to what decides it.

use super::{
    notification::{Listener, Verdict},
    paths::PathWatch,
    signals,
    sockets::Sockets,
};
use crate::confinement::Confinement;

pub struct Supervisor {
    sockets: Sockets,
    paths: PathWatch,
}

impl Supervisor {
    pub fn new(confinement: &Confinement) -> Self {
        Self { sockets: Sockets::new(confinement.hosts.clone()), paths: PathWatch::new(confinement) }
    }

    pub fn serve(mut self, listener: Listener) {
        while let Some(call) = listener.next() {
            match call.number {
                libc::SYS_socket => self.sockets.open(call),
                libc::SYS_connect => self.sockets.connect(call),
                libc::SYS_listen => self.sockets.listen(call),
                number if signals::CALLS.contains(&number) => signals::check(call),
                _ => {
                    self.paths.note(&call);
                    call.answer(Verdict::Continue);
                }
            }
        }
    }
}
