//! The build systems of C and C++: how each is recognized, and the commands that drive it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use mirrorfuzz_suite::input::{self, has_extension};
use mirrorfuzz_suite::store::folder_of;

use super::toolchain::Target;
use super::toolchain::c::quote;

/// Each script runs at the top of the source. It has the tools' variables, and `INSTALL_PREFIX`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum System {
    Autoconf,
    /// A `configure` that someone wrote, which would refuse Autoconf's flags.
    OwnConfigure,
    /// Autoconf's sources, with no `configure` made from them yet.
    Autoreconf,
    Make(PathBuf),
    CMake(PathBuf),
    Meson,
    /// The script that compiles a tree with no build system.
    Loose(String),
}

/// What Autoconf would run a program to learn, and when it cannot, guesses wrongly.
const ANSWERS: &str = "ac_cv_func_malloc_0_nonnull=yes ac_cv_func_realloc_0_nonnull=yes \
    ac_cv_func_calloc_0_nonnull=yes ac_cv_func_memcmp_working=yes ac_cv_func_strtod=yes \
    ac_cv_func_strcoll_works=yes ac_cv_func_strnlen_working=yes ac_cv_func_working_mktime=yes \
    ac_cv_func_stat_empty_string_bug=no ac_cv_func_lstat_empty_string_bug=no \
    ac_cv_func_lstat_dereferences_slashed_symlink=yes ac_cv_func_closedir_void=no";

/// An old `config.sub` refuses WASI's name. A probe with no guess for cross-compiling would stop
/// `configure`; with no answer at all, it takes the function for broken and brings its own.
const MEND_CONFIGURE: &str = r#"for sub in $(find . -name config.sub); do
    grep -q wasi "$sub" || echo 'echo $1 | sed s/wasm32-wasi/wasm32-unknown-wasi/' > "$sub"
done
sed -i.old 's/as_fn_error $? \("cannot .* cross compiling\)/: \1/' configure
"#;

/// An archive's times may make generated files look old. With -k, a test or a manual that cannot be
/// made does not hold back the program.
const AUTOMAKE: &str = "make -k ACLOCAL=: AUTOCONF=: AUTOHEADER=: AUTOMAKE=: MAKEINFO=: HELP2MAN=:";
const MAKE: &str = "make -k CC=$CC CXX=$CXX AR=$AR RANLIB=$RANLIB STRIP=true \
    prefix=\"$INSTALL_PREFIX\" PREFIX=\"$INSTALL_PREFIX\"";

const MESON_CROSS: &str = "[binaries]\nc = 'target-cc'\ncpp = 'target-c++'\nar = 'target-ar'\n\
    strip = 'true'\n[host_machine]\nsystem = 'wasi'\ncpu_family = 'wasm32'\ncpu = 'wasm32'\n\
    endian = 'little'";

impl System {
    /// Those that the tree has in `folder`, the best first.
    pub fn all_in(root: &Path, folder: &Path) -> Vec<Self> {
        let has = |name: &str| root.join(folder).join(name).is_file();
        let on_top = |name: &str| folder == Path::new("") && has(name);
        let script = input::read_start(&root.join("configure"), 1 << 10).unwrap_or_default();
        let configure =
            if script.contains_str("Autoconf") { Self::Autoconf } else { Self::OwnConfigure };
        let folder = Path::new(".").join(folder);
        let marked = [
            (on_top("configure"), configure),
            (
                ["Makefile", "makefile", "GNUmakefile"].into_iter().any(has),
                Self::Make(folder.clone()),
            ),
            (has("CMakeLists.txt"), Self::CMake(folder)),
            (on_top("meson.build"), Self::Meson),
            (on_top("configure.ac"), Self::Autoreconf),
        ];
        marked.into_iter().filter_map(|(is_there, system)| is_there.then_some(system)).collect()
    }

    /// Compiles all of `files` into the one program `name`.
    pub fn loose(files: &[&Path], name: &str) -> Self {
        let headers = files.iter().filter(|file| has_extension(file, &["h", "hh", "hpp"]));
        let folders: BTreeSet<_> = headers.map(|file| folder_of(file)).collect();
        // -iquote keeps a header called string.h from hiding libc's.
        let includes: String =
            folders.iter().map(|folder| format!(" -iquote {}", quote(folder))).collect();
        let mut script = "mkdir -p ../objects ../out\n".to_owned();
        for (index, file) in files.iter().filter(|file| is_c(file) || is_cpp(file)).enumerate() {
            let (compiler, file) =
                (if is_c(file) { "$CC" } else { "$CXX" }, quote(Path::new(".").join(file)));
            script +=
                &format!("{compiler} -Iinclude{includes} -c {file} -o ../objects/{index}.o\n");
        }
        let linker = if files.iter().any(|file| is_cpp(file)) { "$CXX" } else { "$CC" };
        Self::Loose(script + &format!("{linker} ../objects/*.o -lm -o ../out/{}", quote(name)))
    }

    /// The command that it needs, and the package that has it.
    pub fn tool(&self) -> (&'static str, &'static str) {
        match self {
            Self::CMake(_) => ("cmake", "cmake"),
            Self::Meson => ("meson", "meson"),
            Self::Autoreconf => ("autoreconf", "automake"),
            Self::Loose(_) => ("sh", "sh"),
            Self::Autoconf | Self::OwnConfigure | Self::Make(_) => ("make", "make"),
        }
    }

    pub fn configure(&self, target: Target) -> Option<String> {
        let for_module = |text: &str| if target == Target::Module { text } else { "" }.to_owned();
        Some(match self {
            Self::Autoconf => format!(
                "{}sh ./configure $CONFIGURE_FLAGS --prefix=\"$INSTALL_PREFIX\" --disable-shared \
                 --disable-nls --disable-dependency-tracking --disable-option-checking {}",
                for_module(MEND_CONFIGURE),
                for_module(&format!("--disable-threads --disable-year2038 {ANSWERS}")),
            ),
            Self::Autoreconf => format!("autoreconf -fi\n{}", Self::Autoconf.configure(target)?),
            Self::OwnConfigure => {
                "chmod +x configure\n./configure --prefix=\"$INSTALL_PREFIX\"".into()
            }
            Self::CMake(folder) => format!(
                "cmake -S {} -B ../out -G 'Unix Makefiles' -DBUILD_SHARED_LIBS=OFF \
                 -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_INSTALL_PREFIX=\"$INSTALL_PREFIX\" \
                 -DCMAKE_AR=\"$(command -v $AR)\" -DCMAKE_RANLIB=\"$(command -v $RANLIB)\" {}",
                quote(folder),
                for_module("-DCMAKE_SYSTEM_NAME=Generic -DUNIX=1"),
            ),
            Self::Meson => format!(
                "echo \"{MESON_CROSS}\" > ../cross.ini\n\
                 meson setup ../out --default-library=static --wrap-mode=nodownload \
                 --prefix=\"$INSTALL_PREFIX\" {}",
                for_module("--cross-file ../cross.ini -Db_asneeded=false -Db_lundef=false"),
            ),
            Self::Make(_) | Self::Loose(_) => return None,
        })
    }

    pub fn compile(&self) -> String {
        match self {
            Self::Autoconf | Self::Autoreconf | Self::OwnConfigure => AUTOMAKE.to_owned(),
            Self::Make(folder) => format!("{MAKE} -C {}", quote(folder)),
            Self::CMake(_) => "make -k -C ../out".to_owned(),
            Self::Meson => "ninja -C ../out -k 0 -j $JOBS".to_owned(),
            Self::Loose(script) => script.clone(),
        }
    }

    /// Installs as much as can be below the folder `DESTDIR`.
    pub fn install(&self) -> Option<String> {
        match self {
            Self::Meson => Some("meson install -C ../out --no-rebuild".to_owned()),
            Self::Loose(_) => None,
            _ => Some(format!("{} -i install DESTDIR=\"$DESTDIR\"", self.compile())),
        }
    }

    /// Runs the package's own tests.
    pub fn test(&self) -> Option<String> {
        let make = self.compile();
        match self {
            Self::Meson => Some("meson test -C ../out".to_owned()),
            Self::CMake(_) => Some("cd ../out && ctest".to_owned()),
            Self::Loose(_) => None,
            _ => Some(format!("{make} check || {make} test")),
        }
    }
}

/// A compiler takes `.C` for C++.
pub fn is_c(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "c")
}

pub fn is_cpp(file: &Path) -> bool {
    has_extension(file, &["cc", "cpp", "cxx"])
}
