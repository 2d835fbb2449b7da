//! Lists a folder: `.`, `..`, and then its names in byte order.

use std::ops::Bound;

use super::Host;
use super::abi::{Call, Guest, Span, filetype};
use super::fs::{NodeId, NodeKind};

const FUEL_PER_ENTRY: u64 = 20;

/// A name, its inode and its file type.
type Listed<'a> = (&'a [u8], u64, u8);

impl Host {
    pub fn fd_readdir(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        buffer: Span,
        cookie: u64,
        out: u32,
    ) -> Call {
        let descriptor = self.descriptor(fd)?;
        let node = descriptor.node;
        // A cookie counts entries, which shift when a program deletes as it lists. So a listing
        // that goes on where it stopped goes on by name.
        let resume = descriptor.listed.clone().filter(|(at, _)| *at == cookie && cookie > 2);
        let mut rest = guest.bytes_mut(buffer)?;
        let after = resume.as_ref().map(|(_, name)| name.as_slice());
        let first = if after.is_some() { cookie } else { 0 };
        let (mut visited, mut stopped) = (0, None);
        for (entry, next) in self.entries(node, after)?.zip(first + 1..) {
            visited += 1;
            if next <= cookie {
                continue;
            }
            let (name, inode, filetype) = entry;
            let header = [next, inode, name.len() as u64 | u64::from(filetype) << 32];
            let record = [header.map(u64::to_le_bytes).as_flattened(), name].concat();
            let len = record.len().min(rest.len());
            rest[..len].copy_from_slice(&record[..len]);
            rest = &mut rest[len..];
            if len < record.len() {
                break;
            }
            stopped = Some((next, name));
        }
        let used = buffer.1 - rest.len() as u32;
        if let Some((next, name)) = stopped {
            self.descriptor(fd)?.listed = Some((next, name.to_vec()));
        }
        self.charge(visited * FUEL_PER_ENTRY + u64::from(used))?;
        guest.put_u32(out, used)
    }

    /// All of a folder's entries, or those that come after a name.
    fn entries<'a>(
        &'a self,
        id: NodeId,
        after: Option<&[u8]>,
    ) -> Call<impl Iterator<Item = Listed<'a>> + use<'a>> {
        let folder = self.fs.folder(id)?;
        let dots = [(b".".as_slice(), id), (b"..", folder.parent)]
            .map(|(name, id)| (name, self.fs[id].inode, filetype::DIRECTORY));
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let own = folder
            .entries
            .range::<[u8], _>(range)
            .map(|(name, &id)| (name.as_slice(), self.fs[id].inode, self.fs[id].kind.filetype()));
        // What is mounted under the working folder stays out of its listing.
        let under = folder.under.as_ref().filter(|_| self.fs[id].mounted);
        let mounted = under.and_then(|under| Some(under.children()?.range::<[u8], _>(range)));
        let mounted = mounted.into_iter().flatten().map(move |(name, child)| {
            (name.as_slice(), child.inode, NodeKind::of_mounted(child, id).filetype())
        });
        Ok(dots.into_iter().take(if after.is_some() { 0 } else { 2 }).chain(own).chain(mounted))
    }
}
