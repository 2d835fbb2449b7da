//! The kinds of archive that a submission comes in, and the ones that are refused.

use std::fs::File;
use std::io::{self, Write};

use zip::write::SimpleFileOptions;

use super::{open, run};
use crate::support::Scratch;

fn zipped(fill: impl FnOnce(&mut zip::ZipWriter<io::Cursor<Vec<u8>>>)) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    fill(&mut zip);
    zip.finish().unwrap().into_inner()
}

/// A tar header with none of the contents that it announces.
fn header(kind: tar::EntryType, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path("executable").unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

#[test]
fn every_usual_archive_gives_the_digest_and_the_program_of_its_folder() {
    const SCRIPT: &str = "#!/bin/sh\necho packed\n";
    let scratch = Scratch::new();
    scratch.write_script("entry/executable", SCRIPT);
    scratch.sh("tar cf plain.tar entry").exits(0);
    let tarball = std::fs::read(scratch.path("plain.tar")).unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(&tarball).unwrap();
    let zip = zipped(|zip| {
        let options = SimpleFileOptions::default().unix_permissions(0o755);
        zip.start_file("entry/executable", options).unwrap();
        zip.write_all(SCRIPT.as_bytes()).unwrap();
        zip.start_file("__MACOSX/entry/._executable", options).unwrap();
    });
    let archives = [
        ("entry.tar.xz", liblzma::encode_all(&tarball[..], 1).unwrap()),
        ("entry.tar.zst", zstd::encode_all(&tarball[..], 1).unwrap()),
        ("entry.tar.bz2", bzip2.finish().unwrap()),
        ("entry.zip", zip),
    ];
    let folder = open(&scratch, "entry");
    for (name, bytes) in archives {
        scratch.write(name, bytes);
        let program = open(&scratch, name);
        assert_eq!((program.name(), program.digest()), ("entry", folder.digest()), "{name}");
        assert_eq!(run(&program).stdout, b"packed\n");
    }
}

#[test]
fn a_zip_file_writes_nothing_outside_its_folder() {
    let scratch = Scratch::new();
    scratch.write("outside/kept", "");
    let options = SimpleFileOptions::default();
    scratch.write("up.zip", zipped(|zip| zip.start_file("../planted", options).unwrap()));
    scratch.run(["run", "up.zip"]).refuses(&["up.zip", "leaves the archive"]);
    let through = zipped(|zip| {
        zip.add_symlink("link", scratch.path("outside").to_str().unwrap(), options).unwrap();
        zip.start_file("link/planted", options).unwrap();
    });
    scratch.write("through.zip", through);
    scratch.run(["run", "through.zip"]).refuses(&["through.zip", "link/planted"]);
    assert!(!scratch.path("outside/planted").exists());
}

#[test]
fn a_submission_that_is_too_large_is_refused_before_any_of_it_is_written() {
    let scratch = Scratch::new();
    scratch.write("entry/executable", "");
    for name in ["entry/a", "entry/b"] {
        File::create(scratch.path(name)).unwrap().set_len(3 << 30).unwrap();
    }
    let announced = header(tar::EntryType::Regular, 5 << 30);
    scratch.write("large.tar", &announced);
    scratch.write("large.tar.zst", zstd::encode_all(&announced[..], 1).unwrap());
    for name in ["entry", "large.tar", "large.tar.zst"] {
        // Writing a large file would end it with a signal.
        scratch.sh(&format!("ulimit -f 100; mirrorfuzz run {name}")).refuses(&[name, "4 GiB"]);
    }
}

#[test]
fn a_name_without_end_is_not_read_to_its_end() {
    let scratch = Scratch::new();
    let mut tarball = header(tar::EntryType::GNULongName, 1 << 40);
    tarball.resize(20 << 20, b'a');
    scratch.write("bomb.tar.zst", zstd::encode_all(&tarball[..], 1).unwrap());
    scratch.run(["run", "bomb.tar.zst"]).refuses(&["bomb.tar.zst", "far more than its files"]);
}
