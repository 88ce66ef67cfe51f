//! What is known about each file: from this run, or remembered from an earlier one.
//!
//! Results belong to a content hash. A stamp only spares reading the file to find that hash.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::View;
use super::disk::Stamp;
use super::limits;

/// Below this many files, reading them all is quicker than reading the cache.
const WORTH_REMEMBERING: usize = 16;

/// What is known about one content of one file.
#[derive(Serialize, Deserialize)]
pub(super) struct Facts {
    path_hash: u64,
    pub stamp: Stamp,
    /// Whether any later edit must change the stamp.
    pub settled: bool,
    pub sha256: [u8; 32],
    /// Its id as a git blob, then the id that it has after each conversion git may have undone.
    pub blob_ids: Box<[u8]>,
    /// Which searches it has had, as a place in [`Catalogue::sets`].
    pub searched: u32,
    /// The tally of each of those that is not zero.
    pub tallies: Vec<(u32, u64)>,
    /// Whether this run has seen the file to have this content.
    #[serde(skip)]
    pub current: bool,
}

/// The numbers that stand for searches, and for sets of them.
#[derive(Serialize, Deserialize)]
pub(super) struct Catalogue {
    pub searches: Vec<String>,
    /// The first is empty.
    pub sets: Vec<BTreeSet<u32>>,
}

impl Default for Catalogue {
    fn default() -> Self {
        Self { searches: Vec::new(), sets: vec![BTreeSet::new()] }
    }
}

pub(super) struct Ledger {
    slots: Vec<Mutex<Option<Facts>>>,
    catalogue: Mutex<Catalogue>,
    changed: AtomicBool,
}

impl Ledger {
    pub fn facts(&self, file: usize) -> MutexGuard<'_, Option<Facts>> {
        self.slots[file].lock().expect("no holder panics")
    }

    pub fn catalogue(&self) -> MutexGuard<'_, Catalogue> {
        self.catalogue.lock().expect("no holder panics")
    }

    pub fn touch(&self) {
        if !self.changed.load(Ordering::Relaxed) {
            self.changed.store(true, Ordering::Relaxed);
        }
    }

    /// Notes what a file was just read to hold. False if this run has seen it hold something else.
    pub fn observe(&self, file: usize, path: &str, stamp: Stamp, settled: bool, sha256: [u8; 32]) -> bool {
        let mut slot = self.facts(file);
        match &mut *slot {
            Some(facts) if facts.current => return facts.sha256 == sha256,
            Some(facts) if facts.sha256 == sha256 => {
                if (facts.stamp, facts.settled) != (stamp, settled) {
                    self.touch();
                }
                (facts.stamp, facts.settled, facts.current) = (stamp, settled, true);
            }
            _ => {
                let (path_hash, blob_ids, tallies) = (hash_path(path), Box::default(), Vec::new());
                *slot =
                    Some(Facts { path_hash, stamp, settled, sha256, blob_ids, searched: 0, tallies, current: true });
                self.touch();
            }
        }
        true
    }
}

/// Only finds a likely row. A wrong one has another stamp and another hash, so it does no harm.
fn hash_path(path: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(path)
}

impl View {
    pub(super) fn ledger(&self) -> &Ledger {
        self.ledger.get_or_init(|| {
            let mut slots: Vec<Mutex<Option<Facts>>> = self.tree.nodes.iter().map(|_| Mutex::new(None)).collect();
            let catalogue = self.recall(&mut slots).unwrap_or_default();
            Ledger { slots, catalogue: Mutex::new(catalogue), changed: AtomicBool::new(false) }
        })
    }

    fn cache_entry(&self) -> Option<(&super::Cache, Vec<u8>)> {
        let name = [concat!("tree 1 ", env!("CARGO_PKG_VERSION")).as_bytes(), self.root.as_os_str().as_encoded_bytes()];
        Some((self.options.cache.as_ref().filter(|_| self.tree.nodes.len() >= WORTH_REMEMBERING)?, name.concat()))
    }

    fn recall(&self, slots: &mut [Mutex<Option<Facts>>]) -> Option<Catalogue> {
        let (cache, name) = self.cache_entry()?;
        let stored = cache.get(&name)?;
        let (catalogue, mut rows) = postcard::take_from_bytes::<Catalogue>(&stored).ok()?;
        if catalogue.searches.len() > limits::PATTERNS || catalogue.sets.len() > limits::PATTERNS {
            return None;
        }
        let places: HashMap<u64, u32> = self.tree.nodes.iter().map(|node| hash_path(&node.path)).zip(0..).collect();
        while let Ok((facts, rest)) = postcard::take_from_bytes::<Facts>(rows) {
            if let Some(&place) = places.get(&facts.path_hash) {
                slots[place as usize] = Mutex::new(Some(facts));
            }
            rows = rest;
        }
        Some(catalogue)
    }

    /// Stores what this run learned in the cache, if there is one.
    pub fn remember(&self) {
        let Some(ledger) = self.ledger.get().filter(|ledger| ledger.changed.swap(false, Ordering::Relaxed)) else {
            return;
        };
        let Some((cache, name)) = self.cache_entry() else { return };
        // Held throughout, so that no row can name a set that is not stored.
        let catalogue = ledger.catalogue();
        let mut stored = Vec::with_capacity(ledger.slots.len() * 96);
        let mut written = postcard::to_io(&*catalogue, &mut stored).is_ok();
        for file in 0..ledger.slots.len() {
            written &= ledger.facts(file).as_ref().is_none_or(|facts| postcard::to_io(facts, &mut stored).is_ok());
        }
        if written {
            cache.put(&name, &stored);
        }
    }
}
