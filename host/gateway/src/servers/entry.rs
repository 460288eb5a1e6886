//! One version of one server's entry in the config, and the instances that run it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use mcpo_tools_runtime::internal::CallError;
use mcpo_tools_store::Secrets;
use tokio_util::task::TaskTracker;

use super::{
    definition::Definition,
    instance::{Instance, State},
    placement::{InstanceKey, Placement},
    usage::ABSENCE_TIME,
};
use crate::{calls::request::Caller, users::presence::Presence};

/// Of one entry.
const MAX_INSTANCES: u32 = 64;
/// Each is only a session, and each person has one.
const MAX_REMOTE_INSTANCES: u32 = 1024;
/// Of one entry and one user, so that other users always find room.
const MAX_INSTANCES_OF_USER: u32 = 48;

type Instances = BTreeMap<InstanceKey, Arc<Instance>>;

pub struct Entry {
    pub definition: Arc<Definition>,
    /// The stored secrets that it uses, as they were when it was made.
    pub secrets: Secrets,
    /// A stopped instance stays until its process is gone, since the next may need the same port or file.
    instances: Mutex<Instances>,
    tasks: TaskTracker,
}

impl Entry {
    /// Stops the `predecessor`, and starts in its place. `tasks` gets the task of each instance.
    pub fn start(definition: Definition, predecessor: Option<&Self>, tasks: TaskTracker) -> Self {
        predecessor.inspect(|predecessor| predecessor.stop());
        let entry = Self {
            secrets: definition.context.secrets(&definition.launch).unwrap_or_default(),
            definition: definition.into(),
            instances: Mutex::new(predecessor.map(|predecessor| predecessor.lock().clone()).unwrap_or_default()),
            tasks,
        };
        if entry.definition.sharing().has_standing_instance() {
            entry.spawn(&mut entry.lock(), Placement::default());
        }
        entry
    }

    fn lock(&self) -> MutexGuard<'_, Instances> {
        self.instances.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn spawn(&self, instances: &mut Instances, placement: Placement) -> Arc<Instance> {
        let key = placement.key.clone();
        let instance = Arc::new(Instance::new(self.definition.clone(), placement));
        let predecessor = instances.insert(key, instance.clone());
        self.tasks.spawn(instance.clone().run(predecessor.map(|predecessor| predecessor.ended.clone())));
        instance
    }

    /// The caller's instance, which this starts if there is none.
    pub fn instance_for(&self, caller: &Caller) -> Result<Arc<Instance>, CallError> {
        let placement = self.definition.sharing().place(caller)?;
        tell_roots_to(self.find(&placement.key), caller, &placement);
        self.find_or_start(placement)
    }

    /// Passes a client's roots on to its own instances, whatever variables they have.
    pub fn tell_roots(&self, caller: &Caller) {
        let Ok(now) = self.definition.sharing().place(caller) else { return };
        let own = self.instances().into_iter().filter(|instance| instance.placement.key.client == now.key.client);
        tell_roots_to(own, caller, &now);
    }

    /// The caller's instance, if it has one.
    pub fn existing_for(&self, caller: &Caller) -> Option<Arc<Instance>> {
        self.find(&self.definition.sharing().place(caller).ok()?.key)
    }

    fn find(&self, key: &InstanceKey) -> Option<Arc<Instance>> {
        self.lock().get(key).filter(|instance| !instance.is_stopped()).cloned()
    }

    pub fn find_or_start(&self, placement: Placement) -> Result<Arc<Instance>, CallError> {
        if let Some(instance) = self.find(&placement.key) {
            return Ok(instance);
        }
        if let Some(missing) = placement.key.project.as_ref().filter(|project| !project.is_dir()) {
            return Err(CallError::NoProject(Some(missing.to_string_lossy().into())));
        }
        if placement.key.user.is_some() {
            let mut own = self.instances();
            own.retain(|instance| instance.placement.key.user == placement.key.user);
            make_room(&own, MAX_INSTANCES_OF_USER)?;
        }
        let key = &placement.key;
        let is_persons_session = key.user.is_some() && key.client.is_none() && !self.definition.launch.is_local;
        make_room(&self.instances(), if is_persons_session { MAX_REMOTE_INSTANCES } else { MAX_INSTANCES })?;
        Ok(self.spawn(&mut self.lock(), placement))
    }

    /// The instances that have not been stopped.
    pub fn instances(&self) -> Vec<Arc<Instance>> {
        self.lock().values().filter(|instance| !instance.is_stopped()).cloned().collect()
    }

    /// Stops the instances that no one needs any more, and forgets those that have ended.
    pub fn sweep(&self, presence: &Presence) {
        self.lock().retain(|_, instance| {
            instance.usage.forget_absent(presence);
            let unused = instance.unused_for().unwrap_or_default();
            let has_left = instance.placement.key.client.as_ref().is_some_and(|client| !presence.has(client));
            let is_unneeded = match *instance.state.borrow() {
                State::Idle => true,
                // A ready instance goes idle by itself.
                State::Failed { .. } | State::NeedsLogin { .. } => {
                    instance.idle_time().is_some_and(|limit| unused > limit)
                }
                State::Starting | State::Ready(..) | State::Stopped => false,
            };
            let is_orphan = instance.placement.key.user.as_ref().is_some_and(|user| user.is_removed());
            if instance.is_on_demand() && (is_unneeded || is_orphan || (has_left && unused > ABSENCE_TIME)) {
                instance.stop();
            }
            !instance.ended.is_cancelled()
        });
    }

    pub fn has_failed(&self) -> bool {
        self.instances().iter().any(|instance| matches!(*instance.state.borrow(), State::Failed { .. }))
    }

    pub fn stop(&self) {
        self.lock().values().for_each(|instance| instance.stop());
    }

    /// Whether the entry's last process is gone.
    pub fn has_ended(&self) -> bool {
        self.lock().values().all(|instance| instance.ended.is_cancelled())
    }
}

/// At the limit, stops the instance that has gone longest without a call. An instance that no connected
/// client has used goes first.
fn make_room(running: &[Arc<Instance>], limit: u32) -> Result<(), CallError> {
    if running.len() < limit as usize {
        return Ok(());
    }
    let on_demand = running.iter().filter(|instance| instance.is_on_demand());
    let unused = on_demand.filter_map(|instance| Some((instance, instance.unused_for()?)));
    let oldest = unused.max_by_key(|(instance, time)| (!instance.has_connected_client(), *time));
    oldest.map(|(instance, _)| instance.stop()).ok_or(CallError::TooManyInstances(limit))
}

/// While a client is being asked for its roots, its instances keep those that they have.
fn tell_roots_to(instances: impl IntoIterator<Item = Arc<Instance>>, caller: &Caller, now: &Placement) {
    if !caller.client.awaits_roots {
        instances.into_iter().for_each(|instance| instance.follow(now));
    }
}
