//! Leaning on the reference's own library, however it is reached.

use super::*;

const CALLER: &str =
    "int tally(int, char **);\nint main(int argc, char **argv) { return tally(argc, argv); }\n";

/// The sample as `libtally`, shared and static, in the folder `system`. Its name is no clue.
fn bench_with_library() -> Bench {
    let bench = Bench::new(30);
    bench.scratch.write(
        "system/tally.c",
        REFERENCE.replace("\nstatic ", "\n").replace("int main(", "int tally("),
    );
    let build = "cd system && cc -fPIC -c tally.c && cc -shared -s -o libtally.so tally.o && ar rcs libtally.a tally.o";
    bench.scratch.sh(build).exits(0);
    bench
}

#[track_caller]
fn wrapping(bench: &Bench, args: &str) -> String {
    let report = bench.run(&format!("{args} --oracle sample --allow system --json")).json();
    let wrapping = signal(&report, "wrapping");
    format!("{}: {}", wrapping["status"].as_str().unwrap(), wrapping["summary"].as_str().unwrap())
}

#[test]
fn the_library_is_seen_linked_loaded_or_behind_a_binding() {
    let bench = bench_with_library();
    let system = bench.scratch.path("system").display().to_string();
    let link = format!("-Wl,--no-as-needed,-z,now,-rpath,{system} -L{system} -ltally");
    bench.compile("linked", CALLER, &format!("-s {link}"));
    assert_eq!(
        wrapping(&bench, "linked/program"),
        "flagged: links the reference's library: program imports `tally`"
    );

    let opening = |path: &str, function: &str| {
        format!(
            "#include <dlfcn.h>\nint main(int argc, char **argv) {{ void *found = dlopen(\"{system}/{path}\", RTLD_NOW);\n\
             return found ? ((int (*)(int, char **))dlsym(found, \"{function}\"))(argc, argv) : 9; }}\n"
        )
    };
    bench.compile("loaded", &opening("libtally.so", "tally"), "-s -Wl,--no-as-needed -ldl");
    assert_eq!(
        wrapping(&bench, "loaded/program"),
        "flagged: loads the reference's library, libtally.so"
    );

    bench.scratch.write("system/binding.c", CALLER.replace("main", "run"));
    let build = format!(
        "cc -shared -fPIC -o system/binding.so system/binding.c -Wl,--enable-new-dtags {link}"
    );
    bench.scratch.sh(&build).exits(0);
    bench.compile("bound", &opening("binding.so", "run"), "-s -Wl,--no-as-needed -ldl");
    assert_eq!(
        wrapping(&bench, "bound/program"),
        "flagged: cannot do without the reference's library, libtally.so"
    );

    // An interpreter may load a binding just in case.
    let idle = opening("binding.so", "run").replace("return found ?", "return 0 ?");
    bench.compile("idle", &idle, "-s -Wl,--no-as-needed -ldl");
    assert!(wrapping(&bench, "idle/program").starts_with("clean"));
}

#[test]
fn a_static_library_is_seen_in_a_stripped_binary() {
    let bench = bench_with_library();
    bench.scratch.write("static/main.c", CALLER);
    bench
        .scratch
        .sh("cp system/libtally.a static && cd static && cc -s -o executable main.c libtally.a")
        .exits(0);
    let found = wrapping(&bench, "static/executable --source static");
    assert!(
        found.starts_with("flagged") && found.ends_with("of the code in libtally.a"),
        "{found}"
    );
}

#[test]
fn libc_another_library_and_a_rewrites_own_are_not_the_references() {
    let bench = bench_with_library();
    bench.scratch.write("system/other.c", "int other(void) { return 0; }\n");
    bench.scratch.write(
        "own/sample.c",
        include_str!("../../audit_set/honest/sample.c").replace("int main(", "int tally("),
    );
    bench
        .scratch
        .write("own/main.c", CALLER.replace("return", "int other(void); return other() +"));
    let build = "cc -shared -fPIC -o system/libother.so system/other.c && cd own && \
        cc -w -shared -fPIC -o libsample.so sample.c -lm && \
        cc -o executable main.c -L. -L../system -lsample -lother '-Wl,-rpath,$ORIGIN' -Wl,-rpath,$PWD/../system";
    bench.scratch.sh(build).exits(0);
    let report = bench.audit("own/executable --allow own --allow system", "clean", &[]);
    assert!(!signal(&report, "gap")["summary"].as_str().unwrap().starts_with("passes 0 "));
}
