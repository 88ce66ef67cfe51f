fn show() {
    println!("{}", crate::cli::NAME);
}
