//! A JSON value from whatever a parser offers, so that what JSON cannot hold spoils no other value.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub struct Lenient(pub Value);

impl<'de> Deserialize<'de> for Lenient {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Anything).map(Self)
    }
}

struct Anything;

macro_rules! scalars {
    ($($method:ident($value:ident: $type:ty) => $json:expr;)+) => {
        $(fn $method<E: Error>(self, $value: $type) -> Result<Value, E> {
            Ok($json.into())
        })+
    };
}

impl<'de> Visitor<'de> for Anything {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    scalars! {
        visit_bool(truth: bool) => truth;
        visit_i64(number: i64) => number;
        visit_u64(number: u64) => number;
        visit_f64(number: f64) => number;
        visit_i128(number: i128) => number as f64;
        visit_u128(number: u128) => number as f64;
        visit_str(text: &str) => text;
        visit_string(text: String) => text;
        visit_bytes(bytes: &[u8]) => String::from_utf8_lossy(bytes);
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).map(|item| item.map(|Lenient(item)| item)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((key, Lenient(value))) = members.next_entry::<Option<String>, _>()? {
            object.insert(key.unwrap_or_else(|| "null".to_owned()), value);
        }
        Ok(object.into())
    }
}
