//! One version of one server's entry in the config, and the instances that run it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mcpo_tools_runtime::internal::CallError;
use mcpo_tools_store::Secrets;
use tokio_util::task::TaskTracker;

use super::{
    definition::Definition,
    instance::{Instance, State},
    placement::{InstanceKey, Placement},
};
use crate::{calls::request::Caller, users::presence::Presence};

/// Of one entry.
const MAX_INSTANCES: u32 = 64;
/// How long an instance outlasts its client, which may only be connecting again.
const ABSENCE_TIME: Duration = Duration::from_secs(5);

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
        let instance = match self.find(&placement.key) {
            Some(instance) => instance,
            None => self.start_instance(placement.clone())?,
        };
        instance.tell_roots(placement.roots);
        Ok(instance)
    }

    /// The caller's instance, if it has one.
    pub fn existing_for(&self, caller: &Caller) -> Option<Arc<Instance>> {
        self.find(&self.definition.sharing().place(caller).ok()?.key)
    }

    fn find(&self, key: &InstanceKey) -> Option<Arc<Instance>> {
        self.lock().get(key).filter(|instance| !instance.is_stopped()).cloned()
    }

    /// At the limit, the instance that has gone longest without a call makes way, unless its client is still there.
    pub fn start_instance(&self, placement: Placement) -> Result<Arc<Instance>, CallError> {
        if let Some(missing) = placement.key.project.as_ref().filter(|project| !project.is_dir()) {
            return Err(CallError::NoProject(Some(missing.to_string_lossy().into())));
        }
        let running = self.instances();
        if running.len() >= MAX_INSTANCES as usize {
            let may_end =
                running.iter().filter(|instance| instance.is_on_demand() && instance.placement.key.client.is_none());
            let unused = may_end.filter_map(|instance| Some((instance.unused_for()?, instance)));
            let (_, oldest) = unused.max_by_key(|(time, _)| *time).ok_or(CallError::TooManyInstances(MAX_INSTANCES))?;
            oldest.stop();
        }
        Ok(self.spawn(&mut self.lock(), placement))
    }

    /// The instances that have not been stopped.
    pub fn instances(&self) -> Vec<Arc<Instance>> {
        self.lock().values().filter(|instance| !instance.is_stopped()).cloned().collect()
    }

    /// Stops the instances that no one needs any more, and forgets those that have ended.
    pub fn sweep(&self, presence: &Presence) {
        self.lock().retain(|_, instance| {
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
