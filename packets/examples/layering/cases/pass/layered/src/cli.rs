use crate::{model::Item, store};
