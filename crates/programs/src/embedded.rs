//! The recipes, the sample and their seeds, which the root crate embeds and hands down.
//!
//! They lie at the top of the repository, and `cargo package` gives a crate no file from outside its
//! own folder. The root submits them as it is linked, so a library user has nothing to set up.

use include_dir::Dir;

/// The two folders that are built into the binary.
pub struct Embedded {
    /// `reference-programs/`.
    pub programs: Dir<'static>,
    /// `corpora/`.
    pub corpora: Dir<'static>,
}

inventory::collect!(Embedded);

/// What the root crate has embedded. Without it there is no sample and no recipe.
pub fn embedded() -> &'static Embedded {
    static NOTHING: Embedded = Embedded { programs: Dir::new("", &[]), corpora: Dir::new("", &[]) };
    inventory::iter::<Embedded>().next().unwrap_or(&NOTHING)
}

// The unit tests of this crate are linked without the root.
#[cfg(test)]
inventory::submit!(Embedded {
    programs: include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../reference-programs"),
    corpora: include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../corpora"),
});
