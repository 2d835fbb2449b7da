//! Takes an instance through a rehearsal and into a snapshot, and back out of one.

use wasmtime::{Global, Val};

use super::{Instance, Job, State};
use crate::Result;
use crate::wasm::warm::{Progress, Snapshot};

impl Instance {
    /// Puts all of a snapshot in place but the guest's memory, in a run that has just begun.
    pub(super) fn resume<'s>(&mut self, snapshot: &'s Snapshot) -> &'s Progress {
        let progress = &snapshot.progress;
        for (global, &bits) in self.globals.iter().zip(&progress.globals) {
            let value = match global.get(&mut self.store) {
                Val::I32(_) => Val::I32(bits as i32),
                Val::I64(_) => Val::I64(bits as i64),
                Val::F32(_) => Val::F32(bits as u32),
                Val::F64(_) => Val::F64(bits as u64),
                _ => Val::V128(bits.into()),
            };
            global.set(&mut self.store, value).expect("the global can change, and has this type");
        }
        let (probes, State { host, strings, .. }) = self.probes();
        snapshot.probes.apply(probes);
        host.resume(&progress.host);
        host.usage.spared_fuel = progress.spent();
        progress.variables.iter().for_each(|name| strings.note_variable(name));
        progress
    }

    /// Begins a run that ends as soon as it reads the case, which must have no files.
    pub fn begin_rehearsal(&mut self, job: Job, from: Option<&Snapshot>) -> Option<Progress> {
        let host = &mut self.store.data_mut().host;
        let begun = host.begin(&job.source.fixtures, job.case, job.world);
        debug_assert!(begun.is_ok(), "only files can pass a limit");
        host.watch.is_rehearsal = true;
        from.map(|snapshot| self.resume(snapshot).clone())
    }

    /// Takes the step after `last`, if there is one and other runs could go on from there.
    pub fn rehearse_step(&mut self, job: Job, last: Option<&Progress>) -> Result<Option<Progress>> {
        if last.is_some_and(|last| !last.more) {
            return Ok(None);
        }
        let (begin, mut fuel) = job.after(last);
        let Ok(more) = job.on_large_stack(|| self.step(job, begin, &mut fuel))? else {
            return Ok(None);
        };
        let bits = |global: &Global| match global.get(&mut self.store) {
            Val::I32(value) => value as u128,
            Val::I64(value) => value as u128,
            Val::F32(bits) => bits.into(),
            Val::F64(bits) => bits.into(),
            vector => vector.unwrap_v128().into(),
        };
        let globals = self.globals.iter().map(bits).collect();
        let State { host, strings, .. } = self.store.data();
        Ok(host.carried().filter(|_| fuel >= 0).map(|host| Progress {
            steps: last.map_or(0, |last| last.steps) + 1,
            more,
            fuel: (job.budget() - fuel) as u64,
            globals,
            host,
            variables: strings.variables(),
        }))
    }

    /// `fresh` is the memory of an instance that has not run.
    pub fn snapshot(&self, progress: Progress, fresh: &[u8]) -> Snapshot {
        let probes = self.probes.map_or(&[][..], |probes| probes.data(&self.store));
        Snapshot::new(progress, [self.memory.data(&self.store), fresh, probes])
    }
}
