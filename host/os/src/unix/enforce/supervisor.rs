//! Hands each of a confined process's supervised calls to what decides it.

use std::path::PathBuf;

use super::{
    data_files::DataFiles,
    metadata,
    notification::{Listener, Notification, Verdict},
    own_objects,
    path_calls::{Done, PathCall},
    refusals::RefusalWatch,
    shared_memory::SharedMemory,
    signals,
    sockets::Sockets,
};
use crate::confinement::Confinement;

pub struct Supervisor {
    sockets: Sockets,
    writable: Vec<PathBuf>,
    data_files: DataFiles,
    shared_memory: SharedMemory,
    refusals: RefusalWatch,
}

impl Supervisor {
    /// `search_path` is the process's `PATH`.
    pub fn new(confinement: &Confinement, search_path: &str) -> Self {
        Self {
            sockets: Sockets::new(confinement.hosts.clone()),
            writable: confinement.write.clone(),
            data_files: DataFiles::among(&confinement.write),
            shared_memory: SharedMemory::default(),
            refusals: RefusalWatch::new(confinement, search_path),
        }
    }

    pub fn serve(mut self, listener: Listener) {
        while let Some(call) = listener.next() {
            match call.number {
                libc::SYS_socket => self.sockets.open(call),
                libc::SYS_connect => self.sockets.connect(call),
                libc::SYS_listen => self.sockets.listen(call),
                number if signals::CALLS.contains(&number) => signals::check(call),
                number if metadata::CALLS.contains(&number) => self.change_metadata(call),
                _ => self.use_path(call),
            }
        }
    }

    fn change_metadata(&mut self, call: Notification) {
        let outcome = metadata::change(&call, |real| {
            let is_granted = self.writable.iter().any(|path| real.starts_with(path)) || self.data_files.has(real);
            if !is_granted {
                self.refusals.note_write(real);
            }
            is_granted
        });
        call.conclude(outcome);
    }

    /// Landlock decides on all that the supervisor does not carry out itself.
    fn use_path(&mut self, call: Notification) {
        let Some(request) = PathCall::read(&call) else { return call.answer(Verdict::Continue) };
        let outcome = own_objects::open(&call, &request)
            .or_else(|| self.shared_memory.carry_out(&request))
            .or_else(|| self.data_files.carry_out(&call, &request));
        match outcome {
            Some(Ok(Done::Opened(object))) => call.answer_with(object, request.closes_on_exec()),
            Some(outcome) => call.conclude(outcome.map(drop)),
            None => {
                self.refusals.note(&request);
                call.answer(Verdict::Continue);
            }
        }
    }
}
