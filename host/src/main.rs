//! The `mcpo-tools` command.

fn main() -> std::process::ExitCode {
    mcpo_tools::cli::main()
}
