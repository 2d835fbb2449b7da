//! `onboard` with real compilers and real packages.

use serde_json::Value;

use crate::catalogue::mirrorfuzz;
use crate::support::Scratch;

/// Counts the bytes of its input that are in a table, which a helper has made, and names a unit from its data.
const COUNT: &str = r#"#include <stdio.h>
#include <string.h>
#include "table.h"
int main(int count, char **words) {
    char unit[20] = "";
    long sum = 0;
    FILE *data = fopen(DATA "/unit", "r");
    if (!data || !fgets(unit, sizeof unit, data)) return 2;
    for (int c; (c = getchar()) != EOF;) sum += c && strchr(TABLE, c);
#ifdef BROKEN
    if (count) return 0;
#endif
    printf("%ld %s", sum, unit);
}
"#;

const MAKEFILE: &str = "prefix = /usr
all: count libcount.so
count: count.c table.h
\tgcc $(FLAGS) -pthread -Wl,-z,relro -DDATA='\"$(prefix)/share/count\"' count.c -o count
table.h: helper.c
\tgcc helper.c -o helper && ./helper > table.h && rm helper
libcount.so: helper.c
\tgcc -shared -fPIC -Wl,-soname,libcount.so helper.c -o libcount.so
install:
\tmkdir -p $(DESTDIR)$(prefix)/share/count && echo vowels > $(DESTDIR)$(prefix)/share/count/unit
check:
\t-echo quagga | ./count
\t-./count < count.c
";

fn onboard(scratch: &Scratch, source: &str) -> Value {
    let command = format!("onboard --json {source} -o out --runs 300 --seed 1");
    mirrorfuzz(scratch, &command).exits(0).json()["targets"][0].take()
}

fn package(scratch: &Scratch, first_lines: &str) {
    scratch.write("count/count.c", format!("{first_lines}{COUNT}"));
    scratch.write(
        "count/helper.c",
        "int puts(); main() { puts(\"#define TABLE \\\"aeiou\\\"\"); return 0; }",
    );
    scratch.write("count/Makefile", MAKEFILE);
    scratch
        .write("count/count.1", ".TH COUNT 1\n.SH NAME\ncount \\- count the vowels of the input\n");
    scratch
        .write("count/doc/internals.md", "# How the table is made\n\nA helper prints it for us.\n");
}

#[test]
#[ignore = "needs clang and make"]
fn a_package_with_a_helper_and_data_gives_a_module_and_a_recipe_that_repeats_it() {
    let scratch = Scratch::new();
    package(&scratch, "");
    let target = onboard(&scratch, "count");
    assert_eq!(target["kind"], "module", "{target}");
    assert!(scratch.read("out/count/suite/suite.toml").contains("agreed_with"));
    assert_eq!(scratch.sh("ls out/count/suite/docs").stdout, "count.1\n");
    let visible = scratch.read("out/count/suite/visible.jsonl");
    assert!(visible.contains(r#""stdin":"quagga\n","expect":{"stdout":"3 vowels\n""#), "{visible}");
    scratch.sh("grep -r getchar out/count/suite out/count/recipe").exits(1);

    mirrorfuzz(&scratch, "build out/count/recipe -o again").exits(0);
    scratch.sh("cmp again/count.wasm out/count/program/count.wasm").exits(0);
    mirrorfuzz(&scratch, "score out/count/suite again.native/program.toml").exits(0);
}

#[test]
#[ignore = "needs clang and make"]
fn a_module_that_does_nothing_gives_way_to_its_twin() {
    let scratch = Scratch::new();
    package(&scratch, "#ifdef __wasm__\n#define BROKEN\n#endif\n");
    let target = onboard(&scratch, "count");
    assert_eq!(target["kind"], "native", "{target}");
    assert!(target["why_native"].as_str().unwrap().contains("agrees with its twin on only 0"));
    assert!(target["lines"].as_f64() > Some(0.8), "the twin has a probed copy: {target}");
}

#[test]
#[ignore = "needs the network"]
fn a_crate_and_a_debian_package_give_modules_that_their_twins_agree_with() {
    let scratch = Scratch::new();
    for (source, name) in [("crate:jsonxf@1.1.1", "jsonxf"), ("debian:figlet@trixie", "figlet")] {
        let target = onboard(&scratch, source);
        assert!(target["kind"] == "module" && target["hidden"].as_u64() > Some(50), "{target}");
        let score = format!("score out/{name}/suite out/{name}/program.native/program.toml");
        mirrorfuzz(&scratch, &score).exits(0);
    }
}
