//! The process groups that a program believes it has made.
//!
//! We find and end every process by one real group, so none may leave it. A group that a process asks
//! for is that process and its descendants, less those that have asked for one of their own.

use std::collections::HashMap;

use libc::{SYS_execve, SYS_kill, SYS_setpgid, SYS_setsid, c_long};
use rustix::io::Errno;
use rustix::process::Pid;

use super::census::{is_in_group, kin, members};
use super::requests::{Answer, MOST_NOTED};
use crate::native::watch::MOST_PROCESSES;

#[derive(Default)]
pub(super) struct Groups {
    /// The leader of each process that is known to be in such a group.
    leaders: HashMap<i32, i32>,
}

impl Groups {
    /// `None` unless the call of this thread makes or signals such a group.
    pub fn answer(
        &mut self,
        thread: i32,
        call: c_long,
        args: [u64; 6],
        real: Pid,
    ) -> Option<Answer> {
        let [target, second] = [args[0] as i32, args[1] as i32];
        let own = || kin(thread).map(|kin| kin.process);
        #[allow(non_upper_case_globals)]
        let result = match call {
            SYS_setsid | SYS_setpgid => {
                let process = if call == SYS_setsid || target == 0 { own() } else { Some(target) };
                let leads = |&process: &i32| call == SYS_setsid || [0, process].contains(&second);
                self.note(process.filter(leads).map(|leader| (leader, leader)));
                Ok(())
            }
            // It may be an orphan by the time that its group is signalled.
            SYS_execve if !self.leaders.is_empty() => {
                self.note(own().and_then(|own| Some((own, self.leader_of(own, real)?))));
                return None;
            }
            SYS_kill if target == 0 => {
                let Some(leader) = own().and_then(|own| self.leader_of(own, real)) else {
                    return Some(Answer::Proceed);
                };
                self.signal(leader, second, real)
            }
            SYS_kill if target < -1 && target != -real.as_raw_nonzero().get() => {
                self.signal(target.wrapping_neg(), second, real)
            }
            _ => return None,
        };
        Some(Answer::Done(result))
    }

    fn note(&mut self, member_and_leader: Option<(i32, i32)>) {
        let has_room = self.leaders.len() < MOST_NOTED;
        self.leaders.extend(member_and_leader.filter(|_| has_room));
    }

    fn leader_of(&self, process: i32, real: Pid) -> Option<i32> {
        let ancestors = std::iter::successors(Some(process), |&it| Some(kin(it)?.parent));
        let mut ours = ancestors.take(MOST_PROCESSES).take_while(|&it| is_in_group(it, real));
        ours.find_map(|it| self.leaders.get(&it).copied())
    }

    fn signal(&self, leader: i32, signal: i32, real: Pid) -> Result<(), Errno> {
        let is_meant = |&it: &i32| it == leader || self.leader_of(it, real) == Some(leader);
        // A process that dies of the signal no longer leads to its descendants, so all are found first.
        let meant = Vec::from_iter(members(real).filter(is_meant));
        // SAFETY: the call takes and returns integers.
        let sent = meant.into_iter().filter(|&it| unsafe { libc::kill(it, signal) } == 0);
        if sent.count() > 0 { Ok(()) } else { Err(Errno::SRCH) }
    }
}
