use serde::de::DeserializeOwned;

use crate::{Finding, Plan, Result, Workspace};

/// Decides criteria of one kind.
pub trait Check {
    /// The criterion's `config` table. Use [`serde::de::IgnoredAny`] if there is none.
    type Config: DeserializeOwned;

    /// Decides one criterion.
    fn decide(config: Self::Config, workspace: &Workspace) -> Result<Finding>;

    /// Says beforehand what [`Check::decide`] will ask for, so that the host can do it faster.
    fn plan(_config: Self::Config) -> Plan {
        Plan::default()
    }
}

/// Makes a [`Check`] this component's export. Several can be named, as `"lacks" => Lacks`.
#[macro_export]
macro_rules! export_check {
    ($check:ty) => {
        $crate::export_check!(_ => $check);
    };
    ($($name:pat => $check:ty),+ $(,)?) => {
        // Outside WebAssembly this is only type-checked, so that `cargo test` runs natively.
        #[allow(dead_code, unreachable_patterns)]
        const _: () = {
            use $crate::bindings::exports::sealgate::packet::{check, planner};

            struct Component;

            impl check::Guest for Component {
                fn decide(criterion: check::Criterion) -> $crate::Finding {
                    match criterion.check.as_str() {
                        $($name => $crate::adapter::decide::<$check>(&criterion),)+
                        other => $crate::Finding::failed(format!("this component has no check named `{other}`")),
                    }
                }
            }

            impl planner::Guest for Component {
                fn plan(criterion: check::Criterion) -> $crate::Plan {
                    match criterion.check.as_str() {
                        $($name => $crate::adapter::plan::<$check>(&criterion),)+
                        _ => $crate::Plan::default(),
                    }
                }
            }

            #[cfg(target_family = "wasm")]
            $crate::bindings::export!(Component with_types_in $crate::bindings);
        };
    };
}

/// What [`export_check!`] calls.
pub mod adapter {
    use super::{Check, Finding, Plan, Workspace};
    use crate::bindings::exports::sealgate::packet::check::Criterion;
    use crate::host::Imports;

    /// Decides a criterion against the real host.
    pub fn decide<C: Check>(criterion: &Criterion) -> Finding {
        decide_in::<C>(&Workspace::new(Box::new(Imports), criterion.part, criterion.parts), &criterion.config)
    }

    pub(crate) fn decide_in<C: Check>(workspace: &Workspace, config: &str) -> Finding {
        match serde_json::from_str(config) {
            Ok(config) => C::decide(config, workspace).unwrap_or_else(Finding::from),
            Err(error) => Finding::failed(format!("`config` does not fit this check: {error}"))
                .suggest("Correct the criterion's `config` table"),
        }
    }

    /// Plans a criterion. A bad `config` is left for `decide` to report.
    pub fn plan<C: Check>(criterion: &Criterion) -> Plan {
        serde_json::from_str(&criterion.config).map(C::plan).unwrap_or_default()
    }
}
