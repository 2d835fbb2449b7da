//! `doctor`, on machines made of a few scripts.

use serde_json::Value;

use crate::support::{Ran, Scratch};

fn doctor(scratch: &Scratch, flags: &[&str]) -> Ran {
    let mut command = scratch.command();
    command.env("PATH", scratch.path("bin")).env("MIRRORFUZZ_CACHE", scratch.path("cache"));
    command.env("WASI_SDK_PATH", scratch.path("sdk")).env_remove("MIRRORFUZZ_PRIVATE_TOOLCHAINS");
    Ran::from(command.arg("doctor").args(flags).output().unwrap()).exits(0)
}

fn tool(scratch: &Scratch, name: &str) -> Value {
    let report = doctor(scratch, &["--json"]).json();
    report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap().clone()
}

#[test]
fn a_missing_tool_comes_with_this_systems_command() {
    let scratch = Scratch::new();
    scratch.write_script("bin/pacman", "#!/bin/sh\n");
    let command =
        if cfg!(target_os = "macos") { "xcode-select --install" } else { "sudo pacman -S make" };
    assert_eq!(tool(&scratch, "make")["status"], "missing");
    assert!(doctor(&scratch, &[]).stdout.contains(command));
    assert!(!scratch.path("cache").exists());

    scratch.write_script("bin/make", "#!/bin/sh\n");
    assert_eq!(tool(&scratch, "make")["status"], "ready");
    assert_eq!(tool(&scratch, "make")["install"], Value::Null);
}

#[test]
fn wasi_sdk_counts_if_it_is_new_enough_and_makes_webassembly() {
    let scratch = Scratch::new();
    scratch.write_script("sdk/bin/wasm-ld", "#!/bin/sh\n");
    scratch.write_script("sdk/bin/llvm-ar", "#!/bin/sh\n");
    let is_used = |version: &str, targets: &str| {
        let script =
            format!("#!/bin/sh\n[ $1 = -dumpversion ] && echo {version} || echo {targets}\n");
        let clang = scratch.write_script("sdk/bin/clang", &script);
        tool(&scratch, "clang")["detail"].as_str().unwrap().contains(clang.to_str().unwrap())
    };
    assert!(is_used("21.1.4", "wasm32"));
    assert!(!is_used("14.0.6", "wasm32"));
    assert!(!is_used("21.1.4", "arm64"));
}

#[test]
fn rusts_own_target_serves_where_no_private_one_can_be_made() {
    let scratch = Scratch::new();
    let sysroot = scratch.path("rust");
    let rustc = format!(
        "#!/bin/sh\n[ $1 = -vV ] && printf 'host: a\\nrelease: 9.0.0\\n' || echo '{}'\n",
        sysroot.display()
    );
    scratch.write_script("bin/rustc", &rustc);
    scratch.write_script("bin/cargo", "#!/bin/sh\n");
    assert_eq!(tool(&scratch, "rust-wasi")["status"], "missing");
    assert_eq!(tool(&scratch, "rust-wasi")["install"], "rustup component add rust-src");
    // The shim's edits do not fit this source.
    scratch.write("rust/lib/rustlib/src/rust/library/Cargo.toml", "");
    assert_eq!(tool(&scratch, "rust-wasi")["install"], "rustup target add wasm32-wasip1");
    scratch.write("rust/lib/rustlib/wasm32-wasip1/lib/libstd.rlib", "");
    assert_eq!(tool(&scratch, "rust-wasi")["status"], "ready");
    scratch.write_script("bin/rustc", &rustc.replace("9.0.0", "1.95.0"));
    std::fs::remove_dir_all(sysroot.join("lib/rustlib/src")).unwrap();
    assert_eq!(tool(&scratch, "rust-wasi")["status"], "on-demand");
}
