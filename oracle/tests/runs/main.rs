//! Runs of modules, components and native programs.

mod component;
mod conformance_calls;
mod host_calls;
mod host_garbage;
mod host_world;
mod native;
mod native_world;
mod support;
mod wasm_guests;
mod wasm_loading;
mod wasm_probes;
mod wasm_reuse;
mod wasm_rewriting;
mod wasm_warm;
