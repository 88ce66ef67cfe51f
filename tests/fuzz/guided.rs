//! Hands one target to libFuzzer, which `scripts/fuzz` links in.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use crate::targets::{TARGETS, Target};

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *const c_char,
        run: extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap();
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a target in targets.rs")
});

/// A panic cannot leave this function, so it aborts, and libFuzzer saves the input.
extern "C" fn run(start: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer passes a buffer of that length, which is never null.
    (TARGET.run)(unsafe { std::slice::from_raw_parts(start, length) });
    0
}

#[test]
fn guided() {
    let folder = format!("{}/fuzz/{}", env!("CARGO_TARGET_TMPDIR"), TARGET.name);
    std::fs::create_dir_all(&folder).unwrap();
    (TARGET.seeds)().iter().zip(0..).for_each(|(seed, n)| std::fs::write(format!("{folder}/seed-{n}"), seed).unwrap());
    let time = format!("-max_total_time={}", std::env::var("FUZZ_SECONDS").unwrap());
    let words = ["fuzz".into(), time, "-timeout=20".into(), format!("-artifact_prefix={folder}-"), folder]
        .map(|word| CString::new(word).unwrap());
    let mut pointers = words.each_ref().map(|word| word.as_ptr());
    // SAFETY: the count is that of the pointers, and the words outlive the call.
    unsafe { LLVMFuzzerRunDriver(&mut (pointers.len() as c_int), &mut pointers.as_mut_ptr(), run) };
}
