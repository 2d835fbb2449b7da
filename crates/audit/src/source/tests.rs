//! What is read from small files in each language, and from a small tree.

use std::fs;
use std::path::Path;

use super::*;

fn file(path: &str, text: &str) -> SourceFile {
    let language = Language::of(Path::new(path), text).unwrap();
    SourceFile { path: path.into(), language, text: text.into() }
}

fn functions(path: &str, text: &str) -> Vec<String> {
    let file = file(path, text);
    let name = |found: &Function<'_>| match found.owner {
        Some(owner) => format!("{owner}.{}", found.name),
        None => found.name.to_owned(),
    };
    file.parse().functions.iter().filter(|found| !found.is_test).map(name).collect()
}

fn defined(path: &str, text: &str, what: Definition) -> String {
    let file = file(path, text);
    let parsed = file.parse();
    let names = parsed.identifiers().filter(|token| token.defines == Some(what));
    names.map(|token| token.text).collect::<Vec<_>>().join(" ")
}

fn strings(path: &str, text: &str) -> Vec<String> {
    let file = file(path, text);
    file.parse().strings().map(|(_, value)| String::from_utf8(value).unwrap()).collect()
}

#[test]
fn functions_are_found_in_each_language_with_a_grammar() {
    let c = "int f(void);\nstatic char *\ncopy(char *s)\n{ return s; }";
    assert_eq!(functions("a.c", c), ["copy"]);
    let cpp = "struct S { int get() { return 1; } };\nint &T::put(int a) { return x; }";
    assert_eq!(functions("a.cc", cpp), ["S.get", "T.put"]);
    let rust = "impl<T> S<T> { fn a() { fn inner() {} } }\n#[cfg(test)]\nmod tests { fn t() {} }\nfn b() {}";
    assert_eq!(functions("a.rs", rust), ["S.a", "b"]);
    assert_eq!(functions("a.go", "package p\nfunc (s *S) A() {}\nfunc b() {}"), ["S.A", "b"]);
    assert_eq!(functions("a.py", "class S:\n  def a(self): pass\ndef b(): pass"), ["S.a", "b"]);
    assert_eq!(functions("A.java", "class S { S() {} int a() { return 1; } }"), ["S.S", "S.a"]);
}

#[test]
fn a_function_keeps_its_indentation_and_knows_its_lines() {
    let file = file("a.py", "class S:\n  def a(self,\n      b):\n    return b\n\nx = 1\n");
    let found = &file.parse().functions[0];
    assert_eq!(found.text, "  def a(self,\n      b):\n    return b");
    assert_eq!((found.lines.clone(), found.signature_end), (2..5, 3));
}

#[test]
fn names_that_the_author_chose_are_told_from_names_in_use() {
    let c = "#define CAP 3\nchar *getenv();\nstruct row { int *cells; };\nint total;\n\
             int sum(struct row *r) { int acc = CAP; return puts(acc); }";
    assert_eq!(defined("a.c", c, Definition::Item), "CAP row total sum");
    assert_eq!(defined("a.c", c, Definition::Member), "cells");
    assert_eq!(defined("a.c", c, Definition::Local), "r acc");
    let rust = "struct S { n: u8 } impl Drop for S { fn drop(&mut self) { let mut k = go(); } }";
    assert_eq!(defined("a.rs", rust, Definition::Item), "S");
    assert_eq!(defined("a.rs", rust, Definition::Local), "k");
    assert_eq!(defined("a.go", "package p\nfunc f(a int) { b := g(a) }", Definition::Local), "a b");
    assert_eq!(defined("a.py", "N = 1\ndef f(a):\n  a.b = g()", Definition::Item), "N f");
    assert_eq!(defined("a.ml", "let rec go x =\n  let y = x in go y", Definition::Item), "go");
    assert_eq!(defined("a.adb", "Procedure Run is N : Integer;", Definition::Item), "Run");
    assert_eq!(defined("a.sh", "pad() { ls --color=no; }\nW=3", Definition::Item), "pad W");
}

#[test]
fn string_literals_give_their_values() {
    assert_eq!(strings("a.c", "#define A \"m\\101\"\nchar *s = \"a\\n\\x41\";"), ["mA", "a\nA"]);
    assert_eq!(strings("a.cc", "auto s = R\"x(a\\n)x\";"), ["a\\n"]);
    let rust = r##"fn f<'a>() { g(r#"a"\n"#, "\u{e9}\01"); }"##;
    assert_eq!(strings("a.rs", rust), ["a\"\\n", "é\x001"]);
    assert_eq!(strings("a.go", "package p\nvar s = `a\\n`"), ["a\\n"]);
    assert_eq!(strings("a.py", "\"\"\"Doc.\"\"\"\ns = b'''a'b''' + ''"), ["a'b", ""]);
    assert_eq!(strings("a.ml", "let f (x : 'a) y' = '\"', \"\\065\", {|\\n|}"), ["\"", "A", "\\n"]);
    assert_eq!(strings("a.adb", r#"Put (S'Length, "a""b\", '"');"#), ["a\"b\\", "\""]);
}

#[test]
fn comments_read_alike_across_languages_and_are_not_source_lines() {
    let samples = [
        ("a.c", "/* Pads the\n * last row. */\n\nint x;\n"),
        ("a.rs", "/// Pads the\n/// last row.\nfn f() {}\n"),
        ("a.py", "\"\"\"Pads the\nlast row.\"\"\"\nx = 1\n"),
        ("a.ml", "(* Pads the\n   last row. *)\nlet x = 1\n"),
        ("a.adb", "-- Pads the\n-- last row.\nX : T;\n"),
        ("a.sh", "# Pads the\n# last row.\necho $# ${a#b}\n"),
    ];
    for (path, text) in samples {
        let file = file(path, text);
        assert_eq!(file.parse().comments(), [(1, "Pads the last row.".to_owned())], "{path}");
        assert_eq!(file.parse().source_lines(), 1, "{path}");
    }
}

#[test]
fn broken_and_deeply_nested_text_still_gives_tokens() {
    let deep = format!("x = {}1{}", "(".repeat(20_000), ")".repeat(20_000));
    for extension in ["c", "rs", "py", "go", "java", "ml", "adb", "sh", "lua", "js"] {
        for text in ["x é \"\\é '\\ééééééé (* /* {| [[ `", "x '", deep.as_str()] {
            let file = file(&format!("a.{extension}"), text);
            let parsed = file.parse();
            assert_eq!(parsed.tokens[0].text, "x", "{extension}");
            assert!(parsed.strings().count() + parsed.comments().len() < 9);
        }
    }
}

#[test]
fn a_tree_leaves_out_build_output_but_not_a_module_of_that_name() {
    let root = tempfile::tempdir().unwrap();
    let files: [(&str, &[u8]); 7] = [
        ("Cargo.toml", b""),
        ("target/out.rs", b""),
        (".git/hook.sh", b""),
        ("src/target/mod.rs", b"\xff\xfea\0\r\0\n\0"),
        ("src/old.c", b"/* Jos\xe9 */\r\n"),
        ("run", b"#!/usr/bin/env -S python3.12 -u\n"),
        ("table.bin", b"\0\xff"),
    ];
    for (path, contents) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    std::os::unix::fs::symlink("src/old.c", root.path().join("link.c")).unwrap();
    let tree = SourceTree::read(root.path()).unwrap();
    let found: Vec<_> = tree.files.iter().map(|file| (&*file.path, file.language.name())).collect();
    assert_eq!(found, [("run", "Python"), ("src/old.c", "C"), ("src/target/mod.rs", "Rust")]);
    assert_eq!((&*tree.files[1].text, &*tree.files[2].text), ("/* José */\n", "a\n"));
    let others: Vec<_> = tree.others.iter().map(|(path, _)| path.as_str()).collect();
    assert_eq!(others, ["Cargo.toml", "table.bin"]);
    assert_eq!(SourceTree::read(&root.path().join("run")).unwrap().files[0].path, "run");

    std::os::unix::fs::symlink(
        concat!(env!("CARGO_MANIFEST_DIR"), "/src/lib.rs"),
        root.path().join("out.rs"),
    )
    .unwrap();
    let all = SourceTree::read_all(root.path()).unwrap().files.into_iter().map(|file| file.path);
    let wanted =
        [".git/hook.sh", "link.c", "run", "src/old.c", "src/target/mod.rs", "target/out.rs"];
    assert_eq!(Vec::from_iter(all), wanted);
}

#[test]
fn own_code_is_neither_tests_nor_libraries_nor_scripts_nor_what_the_user_excludes() {
    let code = "int x;\n".repeat(20);
    let paths = ["src/a.c", "src/a_test.c", "src/dec/b.c", "src/decode.c", "lib/c.c", "vendor/d.c"];
    let mut files = Vec::from(paths.map(|path| file(path, &code)));
    files.push(file("src/parse.c", "/* A Bison parser, made by GNU Bison 3.8. */"));
    files.push(file("release.sh", "make\n"));
    let tree = SourceTree { files, others: vec![("m4/gnulib-comp.m4".into(), "".into())] };
    let own: Vec<_> =
        tree.into_own_code(&["./src/dec/".into()]).into_iter().map(|it| it.path).collect();
    assert_eq!(own, ["src/a.c", "src/decode.c"]);
}
