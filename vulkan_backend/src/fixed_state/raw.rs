//! Serialises Vulkan's enums and flags as the numbers that its specification gives them.

use ash::vk;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(super) trait Raw: Copy {
    type Number: Serialize + DeserializeOwned;

    fn to_number(self) -> Self::Number;
    fn from_number(number: Self::Number) -> Self;
}

macro_rules! raw {
    ($number:ty: $($name:ident),+) => {$(
        impl Raw for vk::$name {
            type Number = $number;

            fn to_number(self) -> $number {
                self.as_raw()
            }

            fn from_number(number: $number) -> Self {
                Self::from_raw(number)
            }
        }
    )+};
}

raw!(i32: BlendFactor, BlendOp, CompareOp, Format, FrontFace, LogicOp, PolygonMode, PrimitiveTopology, StencilOp);
raw!(u32: ColorComponentFlags, CullModeFlags, SampleCountFlags);

impl Raw for [vk::Format; 8] {
    type Number = [i32; 8];

    fn to_number(self) -> [i32; 8] {
        self.map(Raw::to_number)
    }

    fn from_number(numbers: [i32; 8]) -> Self {
        numbers.map(Raw::from_number)
    }
}

pub(super) fn serialize<T: Raw, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.to_number().serialize(serializer)
}

pub(super) fn deserialize<'de, T: Raw, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::Number::deserialize(deserializer).map(T::from_number)
}
