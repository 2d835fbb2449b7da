//! What a program and a suite need of each other: a manifest that names it, and leading arguments.

use std::ffi::OsStr;

use mirrorfuzz_suite::{Case, Manifest, Result, Scope, Suite, Test, World};

use super::launch::{Arg, Found};
use super::{Opening, Program};
use crate::catalogue;

impl Program {
    pub fn open_for(suite: &Suite, spec: &OsStr, opening: &Opening) -> Result<Self> {
        let tests = suite.tests.iter().filter(|_| suite.manifest.from_mirrorcode);
        Self::open_for_rows(tests.flat_map(Test::cases), spec, opening)
    }
}

#[doc(hidden)]
impl Program {
    /// Opens a program to run MirrorCode's `rows`, which leave out a target's leading arguments.
    /// A catalogue entry is started with those of its scope.
    pub fn open_for_rows<'a>(
        rows: impl Iterator<Item = &'a Case>,
        spec: &OsStr,
        opening: &Opening,
    ) -> Result<Self> {
        let (program, mut rows) = (Self::open(spec, opening)?, rows.peekable());
        let scope = if rows.peek().is_some() { program.own_scope()? } else { Scope::default() };
        let Some(launch) = program.launch.as_deref().filter(|_| !scope.leads_all(rows)) else {
            return Ok(program);
        };
        let mut launch = launch.clone();
        launch.args.extend(scope.leading_args.into_iter().map(Arg::Text));
        Self::start(program.spec, Found::Launch(launch), opening)
    }

    /// The scope of the catalogue entry that this is. Any other program is in scope as a whole.
    pub fn own_scope(&self) -> Result<Scope> {
        let built = self.entry().map(catalogue::find_any).transpose()?.flatten();
        let scope =
            built.and_then(|built| built.scope).map(|path| Scope::read(&path)).transpose()?;
        Ok(scope.unwrap_or_default().0)
    }

    /// A manifest for tests that this program records in `world`, compared exactly.
    pub fn manifest(&self, world: World) -> Manifest {
        let mut manifest = Manifest::new(world);
        self.sign(&mut manifest);
        manifest
    }

    /// Names this program as the oracle that recorded a suite.
    pub fn sign(&self, manifest: &mut Manifest) {
        manifest.oracle_name = Some(self.entry().unwrap_or(self.name()).to_owned());
        manifest.oracle_digest = Some(self.digest().to_owned());
    }
}
