//! sealgate's times beside its peers', from one run. `scripts/bench` installs them first.

mod confinement;
mod dashboard;
mod gates;
mod goals;
mod guests;
mod scaling;
mod timing;
mod trees;
mod values;

const GROUPS: &[(&str, fn())] = &[
    ("small", gates::small),
    ("large", gates::large),
    ("base", gates::base),
    ("confinement", confinement::run),
    ("unusual", gates::unusual),
    ("values", values::run),
    ("guest", guests::std_fs),
    ("library", guests::library),
    ("scaling", scaling::run),
    ("goals", goals::run),
    ("dashboard", dashboard::run),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names: Vec<&str> = GROUPS.iter().map(|(name, _)| *name).collect();
    assert!(wanted.iter().all(|name| names.contains(&name.as_str())), "the groups are {}", names.join(", "));
    for (name, run) in GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n## {name}");
        run();
    }
}
