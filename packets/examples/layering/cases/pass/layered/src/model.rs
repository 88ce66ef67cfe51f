// Shown by crate::cli.
pub struct Item;

const HINT: &str = "use crate::cli";

mod tests {
    use super::*;
}
