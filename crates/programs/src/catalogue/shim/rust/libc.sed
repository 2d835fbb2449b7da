# Linux's error numbers, in place of WASI's.
/^pub const E/!b
@ERROR_SUBSTITUTIONS@
