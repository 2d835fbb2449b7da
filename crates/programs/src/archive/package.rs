//! Unpacks tarballs, crates, zip files, wheels, Debian packages and conda packages.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use mirrorfuzz_suite::{Error, Result};

use super::{Format, Member, Quota, Writer, head, visit, visit_tar, visit_zip};

/// Several times what a compiler with its libraries takes.
const QUOTA: Quota = Quota::new(32 << 30, 2_000_000, "it holds over 32 GiB or 2,000,000 files");

/// Unpacks into `folder`, and never outside it.
pub fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    try_unpack(archive, folder).map_err(|cause| Error::io("unpack", archive, &cause))
}

fn try_unpack(package: &Path, folder: &Path) -> io::Result<()> {
    let mut writer = Writer::new(folder, QUOTA)?;
    let mut write = |member: &Member, contents: &mut dyn Read| writer.add(member, contents);
    if Format::of(&head(package)) == Some(Format::Ar) {
        return visit_tar(debian_data(BufReader::new(File::open(package)?))?, &mut write);
    }
    if package.extension().is_none_or(|extension| extension != "conda") {
        return visit(package, &mut write);
    }
    let mut has_payload = false;
    visit_zip(File::open(package)?, |member, contents| {
        let is_payload = member.name.to_string_lossy().starts_with("pkg-");
        has_payload |= is_payload;
        if is_payload { visit_tar(contents, &mut write) } else { Ok(()) }
    })?;
    if has_payload { Ok(()) } else { Err(io::Error::other("it holds no package")) }
}

/// The `data.tar` member of a Debian package, which is an `ar` archive.
fn debian_data(mut file: BufReader<File>) -> io::Result<impl Read + Send> {
    // The mark is eight bytes long.
    file.seek_relative(8)?;
    loop {
        let mut header = [0; 60];
        file.read_exact(&mut header)?;
        let size = String::from_utf8_lossy(&header[48..58]).trim().parse::<u64>();
        let size = size.map_err(|_| io::Error::other("a member's size is damaged"))?;
        if header.starts_with(b"data.tar") {
            return Ok(file.take(size));
        }
        io::copy(&mut (&mut file).take(size.next_multiple_of(2)), &mut io::sink())?;
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn tarball() -> Vec<u8> {
        let mut header = tar::Header::new_gnu();
        header.set_size(2);
        header.set_mode(0o644);
        let mut builder = tar::Builder::new(Vec::new());
        builder.append_data(&mut header, "top/a.txt", &b"hi"[..]).unwrap();
        builder.into_inner().unwrap()
    }

    fn zipped(name: &str, contents: &[u8]) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(contents).unwrap();
        zip.finish().unwrap().into_inner()
    }

    fn unpacked(name: &str, bytes: &[u8]) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
        unpack(&folder.path().join(name), &folder.path().join("out"))?;
        Ok(fs::read_to_string(folder.path().join("out/top/a.txt")).unwrap())
    }

    #[test]
    fn every_kind_of_package_gives_its_files() {
        let xz = liblzma::encode_all(&tarball()[..], 1).unwrap();
        let zstd = zstd::encode_all(&tarball()[..], 1).unwrap();
        let member = |name: &str, size: usize| format!("{name:<48}{size:<10}`\n").into_bytes();
        let deb = [
            &b"!<arch>\n"[..],
            &member("debian-binary", 3),
            b"2.0\n",
            &member("data.tar.xz", xz.len()),
            &xz,
        ];
        assert_eq!(unpacked("a.tar", &tarball()).unwrap(), "hi");
        assert_eq!(unpacked("a.tar.xz", &xz).unwrap(), "hi");
        assert_eq!(unpacked("a.deb", &deb.concat()).unwrap(), "hi");
        assert_eq!(unpacked("a.whl", &zipped("top/a.txt", b"hi")).unwrap(), "hi");
        assert_eq!(unpacked("a.conda", &zipped("pkg-a.tar.zst", &zstd)).unwrap(), "hi");
    }

    #[test]
    fn a_compressed_stream_is_found_in_the_middle_of_a_binary() {
        fn packed(encoder: impl Read) -> Vec<u8> {
            BufReader::new(encoder).bytes().map(Result::unwrap).collect()
        }
        let (text, level) = (&[b'a'; 300][..], flate2::Compression::best());
        for (format, stream) in [
            (Format::Gzip, packed(flate2::read::GzEncoder::new(text, level))),
            (Format::Zlib, packed(flate2::read::ZlibEncoder::new(text, level))),
            (Format::Bzip2, packed(bzip2::read::BzEncoder::new(text, Default::default()))),
            (Format::Xz, liblzma::encode_all(text, 1).unwrap()),
            (Format::Zstd, zstd::encode_all(text, 3).unwrap()),
            (Format::Zip, zipped("a.txt", text)),
        ] {
            let file = [b"\0before", stream.as_slice(), b"after\0"].concat();
            assert_eq!(Format::streams_in(&file, 1)[&format], [7]);
            assert_eq!(packed(format.first_stream(&file[7..]).unwrap()), text, "{format:?}");
        }
    }

    #[test]
    fn a_truncated_archive_is_named() {
        let error = unpacked("cut.tar", &tarball()[..300]).unwrap_err();
        assert!(error.to_string().contains("cut.tar"), "{error}");
    }
}
