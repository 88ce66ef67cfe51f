pub(crate) fn save(_: super::model::Item) {}
