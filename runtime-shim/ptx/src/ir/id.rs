//! Typed indices, which print as the IR's text shows them.

/// Defines a type that can index any list with one element for each of its values.
#[macro_export]
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            #[inline(always)]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// The first `count` of them.
            pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
                (0..count as u32).map(Self)
            }

            /// What the next element of `list` will be.
            pub fn after<T>(list: &[T]) -> Self {
                Self(list.len() as u32)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        $crate::index_type!(@indexes $name, [T]);
        $crate::index_type!(@indexes $name, Vec<T>);
    };
    (@indexes $name:ident, $list:ty) => {
        impl<T> std::ops::Index<$name> for $list {
            type Output = T;

            #[inline(always)]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> std::ops::IndexMut<$name> for $list {
            #[inline(always)]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

index_type!(Reg, "r");
index_type!(BlockId, "block");
index_type!(LocationId, "loc");
index_type!(
    /// A kernel or a device function of a module.
    FunctionId,
    "function"
);
index_type!(
    /// A variable at a module's top level.
    VariableId,
    "variable"
);

impl BlockId {
    pub const ENTRY: Self = Self(0);
}
