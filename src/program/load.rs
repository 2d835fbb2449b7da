//! Hands a program that has been found to the part of the oracle that runs its kind.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::launch::{Arg, Code, Launch};
use super::{Opening, Runner, compiled_cache, runtime};
use crate::oracle::component::{Component, is_component};
use crate::oracle::native::{self, Executable, is_script, paths_around, private_in};
use crate::oracle::wasm;
use crate::store::folder_of;
use crate::{Error, Result};

/// Where a module sees the folder of its script.
const SCRIPT_FOLDER: &str = "/app";

pub(super) fn load(launch: &Launch, opening: &Opening) -> Result<Runner> {
    let secrets = opening.all_secrets();
    if let Some(mount) = launch.mounts.iter().find(|mount| is_secret(&mount.host, &secrets)) {
        return Err(Error::bad_input(format!(
            "{} cannot be mounted: it is part of the suite, the oracle or the cache",
            mount.host.display()
        )));
    }
    match &launch.code {
        Code::Embedded(bytes) => load_wasm(bytes.clone(), launch, &secrets),
        Code::Wasm(path) => {
            let bytes = fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
            load_wasm(bytes, launch, &secrets).map_err(|error| error.at(path.display()))
        }
        Code::Native(path) => load_native(path, launch, opening),
    }
}

fn load_wasm(bytes: Vec<u8>, launch: &Launch, secrets: &[PathBuf]) -> Result<Runner> {
    let mut setup = wasm::Setup::default();
    setup.env = environment(launch);
    setup.mounts.extend(launch.library.iter().map(|it| (it.guest.clone(), it.host.clone())));
    for mount in &launch.mounts {
        setup.mounts.extend(mounts_around(&mount.guest, &mount.host, secrets));
    }
    for arg in &launch.args {
        setup.leading_args.push(match arg {
            Arg::Text(text) => text.clone().into(),
            Arg::Script(script) => {
                let folder = launch.frozen.as_deref().unwrap_or(folder_of(script));
                let guest = guest_path(SCRIPT_FOLDER, folder, script);
                if launch.frozen.is_some() {
                    setup.mounts.push((SCRIPT_FOLDER.into(), folder.to_owned()));
                } else if is_secret(script, secrets) {
                    setup.mounts.push((guest.clone(), script.clone()));
                } else {
                    let hidden = secrets.iter().cloned().chain(private_in(folder));
                    let hidden = Vec::from_iter(hidden.filter(|path| path != script));
                    setup.mounts.extend(mounts_around(SCRIPT_FOLDER, folder, &hidden));
                }
                guest.into()
            }
        });
    }
    Ok(if is_component(&bytes) {
        Runner::Component(Component::new(&bytes, setup, compiled_cache().as_deref())?)
    } else {
        Runner::Module(wasm::Module::new(runtime()?, bytes, setup)?)
    })
}

fn load_native(path: &Path, launch: &Launch, opening: &Opening) -> Result<Runner> {
    let mut policy = opening.policy();
    policy.own.extend(launch.library.iter().map(|mount| mount.host.clone()));
    if let Some(frozen) = &launch.frozen {
        policy.own.push(frozen.clone());
    } else {
        let real = path.canonicalize().map_err(|cause| Error::io("read", path, &cause))?;
        let scripts = launch.scripts().chain(is_script(&real).then_some(&*real));
        policy.beside.extend(scripts.map(|script| folder_of(script).to_owned()));
        policy.own.extend(launch.scripts().map(Path::to_owned).chain([real]));
        policy.allow.extend(launch.mounts.iter().map(|mount| mount.host.clone()));
    }
    let leading_args = launch.args.iter().map(|arg| match arg {
        Arg::Text(text) => text.clone().into(),
        Arg::Script(script) => script.as_os_str().as_bytes().to_vec(),
    });
    let mut setup = native::Setup::default();
    setup.leading_args = leading_args.collect();
    setup.env = environment(launch);
    setup.policy = policy;
    Ok(Runner::Native(Box::new(Executable::new(path, setup)?)))
}

fn environment(launch: &Launch) -> Vec<(Vec<u8>, Vec<u8>)> {
    launch.env.iter().map(|(key, value)| (key.clone().into(), value.clone().into())).collect()
}

/// The mounts that show `host` at `guest`, less the secrets in it.
fn mounts_around(guest: &str, host: &Path, secrets: &[PathBuf]) -> Vec<(String, PathBuf)> {
    let parts = paths_around(host, secrets).into_iter();
    let parts = parts.filter(|part| part.is_dir() || part.is_file());
    parts.map(|part| (guest_path(guest, host, &part), part)).collect()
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
