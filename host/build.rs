//! Compiles the standard checks to native code now, so that no run has to.

#[path = "src/sandbox/settings.rs"]
mod settings;

use std::{env, error::Error, fs, path::PathBuf};

use sha2::digest::common::hazmat::SerializableState;
use sha2::{Digest, Sha256};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=assets/checks.wasm");
    let checks = fs::read("assets/checks.wasm")?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("checks.sha256-state"), Sha256::new_with_prefix(&checks).serialize())?;

    // Naming the target keeps out whatever is special about this machine's processor.
    let mut config = settings::config();
    config.target(&env::var("TARGET")?)?;
    if env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64" {
        // SAFETY: this code is not run here, and wasmtime refuses to load it on an older processor.
        unsafe { config.cranelift_flag_enable("x86-64-v3") };
    }
    fs::write(out.join("checks.cwasm"), wasmtime::Engine::new(&config)?.precompile_component(&checks)?)?;
    Ok(())
}
