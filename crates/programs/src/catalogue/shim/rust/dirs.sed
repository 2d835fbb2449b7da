# Takes the crate's folders for Linux, where it would say that there are none.
s/target_arch = "wasm32"/any()/
