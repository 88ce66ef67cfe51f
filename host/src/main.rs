//! The `sealgate` command.

fn main() -> std::process::ExitCode {
    sealgate::cli::main()
}
