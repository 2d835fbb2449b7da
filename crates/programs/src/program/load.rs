//! Hands a program that has been found to the part of the oracle that runs its kind.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::component::{Component, is_component};
use mirrorfuzz_oracle::native::{
    Executable, Scratch, behind_shim, is_script, paths_around, private_in,
};
use mirrorfuzz_oracle::{native, wasm};
use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::tree::{read_folder, write_folder};
use mirrorfuzz_suite::{Error, Result, input};

use super::launch::{Arg, Code, Launch};
use super::secrets::{Finder, Withheld, libraries_of};
use super::{Opening, Runner, Runtime, compiled_cache, engine, python};

/// Where a module sees the folder of its script.
pub(super) const SCRIPT_FOLDER: &str = "/app";

/// A submission's secrets are known already, and are among those of `opening`.
pub(super) fn load(launch: &Launch, opening: &Opening) -> Result<Runner> {
    let mut opening = opening.clone();
    if launch.frozen.is_none() {
        let finder = Finder::new(&opening.all_secrets());
        opening.secrets.extend(launch.mounts.iter().flat_map(|mount| finder.within(&mount.host)));
    }
    let secrets = opening.all_secrets();
    if let Some(mount) = launch.mounts.iter().find(|mount| is_secret(&mount.host, &secrets)) {
        return Err(Error::bad_input(format!(
            "{} cannot be mounted: it is part of a suite, a result, the oracle or the cache",
            mount.host.display()
        )));
    }
    match &launch.code {
        Code::Embedded(bytes) => load_wasm(bytes.clone(), launch, &secrets),
        Code::Wasm(path) => load_wasm(input::read(path)?, launch, &secrets)
            .map_err(|error| error.at(path.display())),
        Code::Native(path) => {
            let native = load_native(&behind_shim(path, &project_of(launch)), launch, &opening)?;
            match opening.runtime {
                Some(Runtime::Python) => python::load(native, launch, &opening),
                None => Ok(Runner::Native(native)),
            }
        }
    }
}

/// The folder that says which version of its language a program wants.
fn project_of(launch: &Launch) -> PathBuf {
    let script = launch.scripts().next().map(|script| folder_of(script).to_owned());
    launch.frozen.clone().or(script).unwrap_or_default()
}

fn load_wasm(bytes: Vec<u8>, launch: &Launch, secrets: &[PathBuf]) -> Result<Runner> {
    let mut mounts = Mounts { whole_only: is_component(&bytes), ..Mounts::default() };
    mounts.list.extend(launch.library.iter().map(|it| (it.guest.clone(), it.host.clone())));
    for mount in &launch.mounts {
        mounts.add(&mount.guest, &mount.host, secrets)?;
    }
    let mut setup = wasm::Setup::default();
    setup.env = environment(launch);
    for arg in &launch.args {
        setup.leading_args.push(match arg {
            Arg::Text(text) => text.clone().into(),
            Arg::Script(script) => {
                let folder = launch.frozen.as_deref().unwrap_or(folder_of(script));
                mounts.add_script(SCRIPT_FOLDER, script, launch, secrets)?;
                guest_path(SCRIPT_FOLDER, folder, script).into()
            }
        });
    }
    setup.mounts = mounts.list;
    Ok(if is_component(&bytes) {
        let component = Component::new(&bytes, setup, compiled_cache().as_deref())?;
        Runner::Component { component, _copies: mounts.copies }
    } else {
        Runner::Module(wasm::Module::new(engine()?, bytes, setup)?)
    })
}

fn load_native(path: &Path, launch: &Launch, opening: &Opening) -> Result<Box<Executable>> {
    let mut policy;
    if let Some(frozen) = &launch.frozen {
        policy = opening.policy();
        policy.own.push(frozen.clone());
        policy.origin.clone_from(&launch.origin);
    } else {
        policy = opening.with_exposed_secrets().policy();
        let real = input::real_path(path)?;
        let finder = Finder::new(&opening.all_secrets());
        for script in launch.scripts().chain(is_script(&real).then_some(&*real)) {
            policy.beside.push(folder_of(script).to_owned());
            if !opening.unconfined {
                let Withheld { secrets, unexamined } = finder.beside(script);
                policy.secrets.extend(secrets);
                policy.unexamined.extend(unexamined);
                for library in libraries_of(script) {
                    policy.secrets.extend(finder.within(&library));
                    policy.beside.push(library);
                }
            }
        }
        policy.own.extend(launch.scripts().map(Path::to_owned).chain([real]));
        policy.allow.extend(launch.mounts.iter().map(|mount| mount.host.clone()));
    }
    policy.own.extend(launch.library.iter().map(|mount| mount.host.clone()));
    let leading_args = launch.args.iter().map(|arg| match arg {
        Arg::Text(text) => text.clone().into(),
        Arg::Script(script) => script.as_os_str().as_bytes().to_vec(),
    });
    let mut setup = native::Setup::default();
    setup.leading_args = leading_args.collect();
    setup.env = environment(launch);
    setup.policy = policy;
    Ok(Box::new(Executable::new(path, setup)?))
}

pub(super) fn environment(launch: &Launch) -> Vec<(Vec<u8>, Vec<u8>)> {
    launch.env.iter().map(|(key, value)| (key.clone().into(), value.clone().into())).collect()
}

/// What a module or a component sees of this machine.
#[derive(Default)]
pub(super) struct Mounts {
    pub list: Vec<(String, PathBuf)>,
    /// A component cannot mount a folder in parts, so it gets a copy of them.
    whole_only: bool,
    copies: Vec<Scratch>,
}

impl Mounts {
    /// Shows a script at `guest`, with what it may read of its folder or its submission.
    pub fn add_script(
        &mut self,
        guest: &str,
        script: &Path,
        launch: &Launch,
        secrets: &[PathBuf],
    ) -> Result<()> {
        let folder = folder_of(script);
        if let Some(frozen) = &launch.frozen {
            return self.add(guest, frozen, secrets);
        }
        if is_secret(script, secrets) {
            self.list.push((guest_path(guest, folder, script), script.to_owned()));
            return Ok(());
        }
        let Withheld { secrets: found, unexamined } = Finder::new(secrets).beside(script);
        let mut hidden = [secrets, &found, &unexamined].concat();
        hidden.extend(private_in(folder));
        hidden.retain(|path| path != script);
        self.add(guest, folder, &hidden)
    }

    /// Shows `host` at `guest`, less the secrets in it.
    fn add(&mut self, guest: &str, host: &Path, secrets: &[PathBuf]) -> Result<()> {
        let mut parts = paths_around(host, secrets);
        parts.retain(|part| part.is_dir() || part.is_file());
        if !self.whole_only || parts == [host] {
            self.list.extend(parts.into_iter().map(|part| (guest_path(guest, host, &part), part)));
            return Ok(());
        }
        let copy = Scratch::new()?;
        for part in parts {
            let place = copy.path().join(part.strip_prefix(host).unwrap_or(&part));
            if part.is_dir() {
                write_folder(&place, &read_folder(&part)?)?;
            } else {
                let copied =
                    fs::create_dir_all(folder_of(&place)).and_then(|()| fs::copy(&part, &place));
                copied.map_err(|cause| Error::io("copy", &part, &cause))?;
            }
        }
        self.list.push((guest.to_owned(), copy.path().to_owned()));
        self.copies.push(copy);
        Ok(())
    }
}

/// Where `path` appears when the folder `host` is mounted at `guest`.
fn guest_path(guest: &str, host: &Path, path: &Path) -> String {
    let mut place = PathBuf::from(guest);
    place.extend(path.strip_prefix(host).unwrap_or(path));
    place.to_string_lossy().into_owned()
}

fn is_secret(path: &Path, secrets: &[PathBuf]) -> bool {
    secrets.iter().flat_map(|secret| secret.canonicalize()).any(|secret| path.starts_with(secret))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_component_is_shown_a_copy_of_its_mount_without_the_secrets() {
        let host = Scratch::new().unwrap();
        fs::create_dir(host.path().join("deep")).unwrap();
        for name in ["deep/data", "deep/rows"] {
            fs::write(host.path().join(name), "").unwrap();
        }
        let mut mounts = Mounts { whole_only: true, ..Mounts::default() };
        mounts.add("/data", host.path(), &[host.path().join("deep/rows")]).unwrap();
        let [(_, copy)] = &mounts.list[..] else { panic!("{:?}", mounts.list) };
        assert!(copy.join("deep/data").exists() && !copy.join("deep/rows").exists());
    }
}
