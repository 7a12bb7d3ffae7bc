//! Attributes of functions and of calls, by name.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::{AsTypeRef, BasicTypeEnum};
use inkwell::values::CallSiteValue;

use super::value::Value;

impl<'ctx> Value<'ctx> {
    fn call_site(self) -> CallSiteValue<'ctx> {
        assert!(self.callee().is_some());
        // SAFETY: it is a call or an invoke.
        unsafe { CallSiteValue::new(self.raw()) }
    }

    pub fn add_attribute(self, place: AttributeLoc, attribute: Attribute) {
        if self.is_function() {
            self.function().add_attribute(place, attribute);
        } else {
            self.call_site().add_attribute(place, attribute);
        }
    }

    /// Adds one of LLVM's own attributes that take no value, such as `convergent`.
    pub fn add_flag(self, place: AttributeLoc, name: &str) {
        let kind = Attribute::get_named_enum_kind_id(name);
        self.add_attribute(place, self.context().create_enum_attribute(kind, 0));
    }

    pub fn has_flag(self, place: AttributeLoc, name: &str) -> bool {
        self.attribute(place, name).is_some()
    }

    /// One of LLVM's own attributes, by name.
    pub fn attribute(self, place: AttributeLoc, name: &str) -> Option<Attribute> {
        let kind = Attribute::get_named_enum_kind_id(name);
        if self.is_function() {
            self.function().get_enum_attribute(place, kind)
        } else {
            self.call_site().get_enum_attribute(place, kind)
        }
    }

    /// The alignment that a function's parameter or a call's argument is known to have.
    pub fn argument_alignment(self, index: u32) -> u64 {
        self.attribute(AttributeLoc::Param(index), "align").map_or(1, Attribute::get_enum_value)
    }

    /// The type of what an argument points to, if it is `byval`.
    pub fn passed_type(self, index: u32) -> Option<BasicTypeEnum<'ctx>> {
        let attribute = self.attribute(AttributeLoc::Param(index), "byval")?;
        // SAFETY: the type has a size, and belongs to the context.
        Some(unsafe { BasicTypeEnum::new(attribute.get_type_value().as_type_ref()) })
    }

    /// Whether the function is `memory(none)`.
    pub fn touches_no_memory(self) -> bool {
        self.attribute(AttributeLoc::Function, "memory").map(Attribute::get_enum_value) == Some(0)
    }

    pub fn remove_flag(self, place: AttributeLoc, name: &str) {
        let kind = Attribute::get_named_enum_kind_id(name);
        if self.is_function() {
            self.function().remove_enum_attribute(place, kind);
        } else {
            self.call_site().remove_enum_attribute(place, kind);
        }
    }

    /// Sets a string attribute of a function.
    pub fn set_property(self, key: &str, value: &str) {
        self.add_attribute(
            AttributeLoc::Function,
            self.context().create_string_attribute(key, value),
        );
    }

    /// A string attribute of a function. `None` for any other value.
    pub fn property(self, key: &str) -> Option<String> {
        let function = self.is_function().then(|| self.function())?;
        let attribute = function.get_string_attribute(AttributeLoc::Function, key)?;
        Some(attribute.get_string_value().to_string_lossy().into_owned())
    }

    /// Removes a function's string attributes whose keys the predicate picks.
    pub fn remove_properties(self, is_unwanted: impl Fn(&str) -> bool) {
        let attributes = self.function().attributes(AttributeLoc::Function);
        for attribute in attributes.into_iter().filter(|attribute| attribute.is_string()) {
            let key = attribute.get_string_kind_id().to_string_lossy();
            if is_unwanted(&key) {
                self.function().remove_string_attribute(AttributeLoc::Function, &key);
            }
        }
    }
}
