//! Says which tools for building are on this machine, and how to get the rest.

use std::path::Path;

use serde::Serialize;

use super::shelf::Shelf;
use super::toolchain::clang::{self, Clang};
use super::toolchain::go::Go;
use super::toolchain::rust::Rustc;
use super::toolchain::{c, which};

#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub name: &'static str,
    pub needed_for: &'static str,
    pub status: Readiness,
    /// What was found, or what would be fetched.
    pub detail: String,
    /// The command that installs it, unless it is here.
    pub install: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Readiness {
    /// It is installed, or in the cache.
    Ready,
    /// The first build that needs it sets up a private copy.
    OnDemand,
    /// The user has to install it.
    Missing,
}

/// Looks for every tool that a build may need. It fetches and changes nothing.
pub fn doctor() -> Vec<Need> {
    let shelf = Shelf::open().ok();
    let shelf = shelf.as_ref();
    let need = |name, needed_for, found: Option<String>, fetched: Option<&str>, install: String| {
        let (status, detail) = match (found, fetched.filter(|_| shelf.is_some())) {
            (Some(found), _) => (Readiness::Ready, found),
            (None, Some(fetched)) => (Readiness::OnDemand, fetched.to_owned()),
            (None, None) => (Readiness::Missing, "not found".to_owned()),
        };
        let install = (status != Readiness::Ready).then_some(install);
        Need { name, needed_for, status, detail, install }
    };
    let shown = |path: std::path::PathBuf| path.display().to_string();

    let rustc = Rustc::find(Path::new(".")).filter(|_| which("cargo").is_some());
    let rust =
        rustc.as_ref().map(|rustc| format!("{} in {}", rustc.release, rustc.sysroot.display()));
    let rust_target = rustc.as_ref().and_then(|rustc| {
        let private = || shelf.map(|shelf| shelf.toolchain(&rustc.private_folder()));
        let folder = if rustc.has_target() && !rustc.can_make_target() {
            Some(rustc.sysroot.clone())
        } else {
            private()
        };
        folder.filter(|folder| folder.is_dir()).map(shown)
    });
    let rust_remedy = Rustc::remedy(rustc.as_ref()).to_owned();
    let std_source = rustc.is_some_and(|rustc| rustc.can_make_target());
    let std_source = std_source.then_some("will be compiled from the standard library's source");
    let clang = |oldest| {
        let clang = Clang::find(oldest, shelf)?;
        Some(format!("clang {} at {}", clang.major, clang.compiler[0].display()))
    };
    let newer_clang = clang(clang::OLDEST_FOR_SETJMP);
    let zig = Clang::private_folder().map(|_| "zig's clang will be fetched from PyPI");
    let go = Go::find(shelf).map(|go| format!("{} at {}", go.version, go.program.display()));
    let go_package = Go::private_folder().map(|_| "will be fetched from conda-forge");
    vec![
        need("rust", "Rust programs", rust, None, install("rust")),
        need("rust-wasi", "Rust modules", rust_target, std_source, rust_remedy),
        need("clang", "C and Rust modules", clang(clang::OLDEST), zig, install("clang")),
        need("clang-20", "C++ modules, and C with setjmp", newer_clang, zig, install("zig")),
        need("go", "Go programs", go, go_package, install("go")),
        need("cc", "C and Rust twins", c::native_compiler().map(shown), None, install("cc")),
        need("make", "C programs", which("make").map(shown), None, install("make")),
    ]
}

/// The command that installs a tool on this machine.
pub(crate) fn install(tool: &str) -> String {
    let linux = ["apt-get", "dnf", "pacman", "apk", "zypper"]
        .into_iter()
        .find(|name| which(name).is_some());
    install_with(if cfg!(target_os = "macos") { "brew" } else { linux.unwrap_or("apt-get") }, tool)
}

fn install_with(manager: &str, tool: &str) -> String {
    let packages = match (tool, manager) {
        ("rust", _) => return "curl --proto '=https' -sSf https://sh.rustup.rs | sh".to_owned(),
        ("cc" | "make", "brew") => return "xcode-select --install".to_owned(),
        // Debian has no zig, and its stable clang is too old; zig's makers publish this wheel.
        ("zig", "apt-get") => {
            return "pipx install ziglang && ln -s python-zig ~/.local/bin/zig".to_owned();
        }
        ("cc", "apt-get") => "build-essential",
        ("cc", "apk") => "build-base",
        ("cc", _) => "gcc",
        ("clang", "apt-get") => "clang-19 lld-19",
        ("clang" | "zig", "brew") => "llvm lld",
        ("clang" | "zig", _) => "clang lld",
        ("go", "apt-get") => "golang-go",
        ("go", "dnf") => "golang",
        _ => tool,
    };
    match manager {
        "brew" => format!("brew install {packages}"),
        "pacman" => format!("sudo pacman -S {packages}"),
        "apk" => format!("sudo apk add {packages}"),
        _ => format!("sudo {manager} install {packages}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_is_told_its_own_command() {
        assert_eq!(install_with("brew", "clang"), "brew install llvm lld");
        assert_eq!(install_with("brew", "make"), "xcode-select --install");
        assert_eq!(install_with("apt-get", "clang"), "sudo apt-get install clang-19 lld-19");
        assert_eq!(install_with("pacman", "go"), "sudo pacman -S go");
    }
}
