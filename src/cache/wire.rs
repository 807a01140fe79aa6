//! The encoding of records: numbered fields, in the wire format of Protocol Buffers.
//!
//! A field is found by its tag, so records depend neither on the order nor on the layout of a struct. A reader passes
//! over tags that it does not know, and a writer leaves out a field that has its absent value.

/// What a field holds.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(u64),
    Message(&'a [u8]),
}

const NUMBER: u64 = 0;
const MESSAGE: u64 = 2;

/// A type that a field can have.
pub(super) trait Field: Sized + PartialEq {
    /// What it is when a record leaves it out. This is part of the format, which `Default` is not.
    fn absent() -> Self;
    fn put(&self, tag: u64, out: &mut Vec<u8>);
    fn get(value: Value) -> Option<Self>;
}

/// A type that is a list of fields.
pub(super) trait Message: Sized + PartialEq {
    fn empty() -> Self;
    fn put_fields(&self, out: &mut Vec<u8>);
    fn get_field(&mut self, tag: u64, value: Value) -> Option<()>;

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.put_fields(&mut bytes);
        bytes
    }

    /// `None` if the bytes are no message, or a field has a value that this version does not know.
    fn decode(mut bytes: &[u8]) -> Option<Self> {
        let mut message = Self::empty();
        while !bytes.is_empty() {
            let (key, number) = (take_varint(&mut bytes)?, take_varint(&mut bytes)?);
            let value = match key & 7 {
                NUMBER => Value::Number(number),
                MESSAGE => Value::Message(bytes.split_off(..usize::try_from(number).ok()?)?),
                _ => return None,
            };
            message.get_field(key >> 3, value)?;
        }
        Some(message)
    }
}

fn put_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

pub(super) fn put_number(tag: u64, number: u64, out: &mut Vec<u8>) {
    put_varint(tag << 3 | NUMBER, out);
    put_varint(number, out);
}

pub(super) fn put_unless<T: Field>(absent: T, field: &T, tag: u64, out: &mut Vec<u8>) {
    if *field != absent {
        field.put(tag, out);
    }
}

impl<T: Message> Field for T {
    fn absent() -> Self {
        Self::empty()
    }

    fn put(&self, tag: u64, out: &mut Vec<u8>) {
        put_varint(tag << 3 | MESSAGE, out);
        let start = out.len();
        self.put_fields(out);
        let end = out.len();
        put_varint((end - start) as u64, out);
        let length_bytes = out.len() - end;
        out[start..].rotate_right(length_bytes);
    }

    fn get(value: Value) -> Option<Self> {
        let Value::Message(bytes) = value else { return None };
        Self::decode(bytes)
    }
}

impl<T: Field> Field for Option<T> {
    fn absent() -> Self {
        None
    }

    fn put(&self, tag: u64, out: &mut Vec<u8>) {
        self.iter().for_each(|inner| inner.put(tag, out));
    }

    fn get(value: Value) -> Option<Self> {
        T::get(value).map(Some)
    }
}

/// Each element has tag 1.
impl<T: Field> Message for Vec<T> {
    fn empty() -> Self {
        Self::new()
    }

    fn put_fields(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|element| element.put(1, out));
    }

    fn get_field(&mut self, _: u64, value: Value) -> Option<()> {
        T::get(value).map(|element| self.push(element))
    }
}

/// An element's tag is its index plus 1.
impl<T: Field, const N: usize> Message for [T; N] {
    fn empty() -> Self {
        std::array::from_fn(|_| T::absent())
    }

    fn put_fields(&self, out: &mut Vec<u8>) {
        (1..).zip(self).for_each(|(tag, element)| put_unless(T::absent(), element, tag, out));
    }

    fn get_field(&mut self, tag: u64, value: Value) -> Option<()> {
        *self.get_mut(usize::try_from(tag.checked_sub(1)?).ok()?)? = T::get(value)?;
        Some(())
    }
}

impl<A: Field, B: Field> Message for (A, B) {
    fn empty() -> Self {
        (A::absent(), B::absent())
    }

    fn put_fields(&self, out: &mut Vec<u8>) {
        put_unless(A::absent(), &self.0, 1, out);
        put_unless(B::absent(), &self.1, 2, out);
    }

    fn get_field(&mut self, tag: u64, value: Value) -> Option<()> {
        match tag {
            1 => self.0 = A::get(value)?,
            2 => self.1 = B::get(value)?,
            _ => {}
        }
        Some(())
    }
}

/// Makes a type a number, by a function to its number and one from it.
macro_rules! number {
    ($type:ty, $absent:expr, $to:expr, $from:expr) => {
        impl $crate::cache::wire::Field for $type {
            fn absent() -> Self {
                $absent
            }

            fn put(&self, tag: u64, out: &mut Vec<u8>) {
                let to_number: fn(Self) -> u64 = $to;
                $crate::cache::wire::put_number(tag, to_number(*self), out);
            }

            fn get(value: $crate::cache::wire::Value) -> Option<Self> {
                let from_number: fn(u64) -> Option<Self> = $from;
                let $crate::cache::wire::Value::Number(number) = value else { return None };
                from_number(number)
            }
        }
    };
}

/// Numbers the variants of enums. The first is the absent one.
macro_rules! numbered {
    ($($type:ident { $first_number:literal $first:ident $(, $number:literal $variant:ident)* $(,)? })+) => {$(
        $crate::cache::wire::number!(
            $type,
            Self::$first,
            |variant| match variant { Self::$first => $first_number, $(Self::$variant => $number,)* },
            |number| match number { $first_number => Some(Self::$first), $($number => Some(Self::$variant),)* _ => None }
        );
    )+};
}

/// Tags the fields of structs. `= value` gives a field another absent value than that of its type.
macro_rules! messages {
    ($($type:ident { $($tag:literal $field:tt $(= $absent:expr)?),+ $(,)? })+) => {$(
        impl $crate::cache::wire::Message for $type {
            #[allow(clippy::init_numbered_fields, reason = "the macro serves both kinds of struct")]
            fn empty() -> Self {
                Self { $($field: $crate::cache::wire::absent!($($absent)?),)+ }
            }

            fn put_fields(&self, out: &mut Vec<u8>) {
                $($crate::cache::wire::put_unless($crate::cache::wire::absent!($($absent)?), &self.$field, $tag, out);)+
            }

            #[deny(unreachable_patterns, reason = "two fields have one tag")]
            fn get_field(&mut self, tag: u64, value: $crate::cache::wire::Value) -> Option<()> {
                match tag {
                    $($tag => self.$field = $crate::cache::wire::Field::get(value)?,)+
                    _ => {}
                }
                Some(())
            }
        }
    )+};
}

macro_rules! absent {
    () => {
        $crate::cache::wire::Field::absent()
    };
    ($value:expr) => {
        $value
    };
}

pub(super) use {absent, messages, number, numbered};

number!(bool, false, Self::into, |number| (number <= 1).then_some(number == 1));
number!(u8, 0, Self::into, |number| number.try_into().ok());
number!(u16, 0, Self::into, |number| number.try_into().ok());
number!(u32, 0, Self::into, |number| number.try_into().ok());
number!(u64, 0, |number| number, Some);

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    struct Old {
        count: u16,
        list: Vec<u64>,
    }

    #[derive(Debug, PartialEq)]
    struct New {
        added: [u8; 2],
        list: Vec<u64>,
        scale: u32,
        count: u16,
    }

    messages! {
        Old { 1 count, 2 list }
        New { 1 count, 2 list, 3 added, 4 scale = 7 }
    }

    #[test]
    fn a_struct_may_gain_fields_and_change_their_order() {
        let list: Vec<u64> = (0..64).map(|bit| u64::MAX >> bit).collect();
        let old = Old { count: 300, list: list.clone() };
        let mut new = New { added: [0; 2], list, scale: 7, count: 300 };
        assert_eq!(new.encode(), old.encode());
        assert_eq!(New::decode(&old.encode()).as_ref(), Some(&new));
        (new.added, new.scale) = ([0, 9], 0);
        assert_eq!(Old::decode(&new.encode()), Some(old));
        assert_eq!(New::decode(&new.encode()), Some(new));
    }

    #[test]
    fn the_bytes_are_those_of_protocol_buffers() {
        assert_eq!(Old { count: 150, list: vec![3] }.encode(), [0x08, 0x96, 0x01, 0x12, 0x02, 0x08, 0x03]);
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        let too_large = [0x08, 0x80, 0x80, 0x04];
        let past_the_array = [0x1a, 0x02, 0x18, 0x01];
        for bytes in [&too_large[..], &past_the_array, &[0x12, 0x05, 0x08], &[0x10, 0x01], &[0x0d, 0], &[0xff; 20]] {
            assert_eq!(New::decode(bytes), None, "{bytes:x?}");
        }
    }
}
