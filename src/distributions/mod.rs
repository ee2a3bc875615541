//! The distributions, as their declarations in this folder describe them.
//!
//! Nothing here knows any one distribution. Its test, its choice of method and its arithmetic are C,
//! in `include/cuplus/random/`, and `generated/` ties them to the tables below.

pub mod compiled;

use crate::abi::{cuplus_dist_kind, cuplus_distribution};
use crate::base::element::ElementType;
use crate::base::error::{Error, Result, error, fail};
use compiled::{Arguments, CompiledFamily, CompiledSampler, Needs, compiled};
use smallvec::{SmallVec, smallvec};

include!("generated/table.rs");

/// The most parameters that a distribution has.
pub const MAX_PARAMETERS: usize = 4;
/// Above the `kind` of each distribution.
pub const KINDS: usize = BY_KIND.len();

pub struct Distribution {
    pub kind: cuplus_dist_kind,
    /// Its name in messages.
    pub title: &'static str,
    types: &'static [ElementType],
    pub takes_weights: bool,
    /// Whether a value is a whole row of an array. Its families then have no samplers.
    pub is_vector: bool,
    pub parameters: &'static [Parameter],
    families: &'static [&'static Family],
}

pub struct Parameter {
    pub name: &'static str,
    pub is_integer: bool,
    /// Its place in `real` or in `integer`.
    pub index: usize,
}

/// A distribution for the types that are computed in one way: as floats, doubles or integers.
pub struct Family {
    pub name: &'static str,
    pub number: usize,
    pub distribution: &'static Distribution,
    types: &'static [ElementType],
    /// Its test gives the number of the first of these that is broken, from 1.
    rules: &'static [Rule],
    samplers: &'static [&'static Sampler],
    pub methods: usize,
    /// That of its general kernels. `None` if it has no methods.
    pub module: Option<usize>,
    /// That of its kernel for vectors.
    pub vectors_module: Option<usize>,
    /// By instruction set, the portable one first.
    compiled: &'static [&'static &'static CompiledFamily],
}

struct Rule {
    /// The parameter that the message goes on from. `None` for a limit on several, whose message
    /// has their names in braces.
    parameter: Option<usize>,
    message: &'static str,
}

/// One way to make a family's values with fixed parameters.
pub struct Sampler {
    pub name: &'static str,
    pub number: usize,
    pub family: &'static Family,
    /// Among its family's samplers.
    place: usize,
    pub kernels: Kernels,
}

#[derive(Clone, Copy)]
pub enum Kernels {
    /// The number of a module of its own.
    Tuned(usize),
    /// The number of a kernel in its family's module, from 1.
    General(usize),
}

/// A sampler's `Parameters` struct, as words.
pub type Parameters = SmallVec<[u64; 8]>;

impl Distribution {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        BY_KIND.iter().copied().flatten()
    }

    #[inline]
    pub fn of(kind: cuplus_dist_kind) -> Result<&'static Self> {
        let found = BY_KIND.get(kind as usize).copied().flatten();
        found.ok_or_else(|| {
            error!(
                INVALID_ARGUMENT,
                "the distribution's kind is {kind}, which is no CUPLUS_DIST_ number"
            )
        })
    }

    #[inline]
    pub fn family(&self, r#type: ElementType) -> Option<&'static Family> {
        let mut families = self.families.iter().copied();
        families.find(|family| family.types.contains(&r#type))
    }

    /// A parameter's place when the real ones come first.
    pub fn place_of(&self, parameter: &Parameter) -> usize {
        let reals = self.parameters.iter().filter(|it| !it.is_integer).count();
        parameter.index + if parameter.is_integer { reals } else { 0 }
    }

    /// Checks a caller's type, and that the fields which are no parameters are 0.
    #[inline]
    pub fn read(&self, given: &cuplus_distribution) -> Result<(&'static Family, Arguments)> {
        let r#type = ElementType::among(given.r#type, self.types)?;
        let integers = self.parameters.iter().filter(|it| it.is_integer).count();
        let reals = self.parameters.len() - integers;
        let unused = " is not one of its parameters, and must be 0";
        if let Some(index) = (reals..4).find(|&index| given.real[index] != 0.0) {
            fail!(INVALID_ARGUMENT, "real[{index}]{unused}");
        }
        if let Some(index) = (integers..2).find(|&index| given.integer[index] != 0) {
            fail!(INVALID_ARGUMENT, "integer[{index}]{unused}");
        }
        if given.weights != 0 && !self.takes_weights {
            fail!(INVALID_ARGUMENT, "weights{unused}");
        }
        if given.spare != [0; 4] {
            fail!(INVALID_ARGUMENT, "the spare fields must be 0");
        }
        let arguments = Arguments {
            real: given.real,
            integer: given.integer,
            table_length: 0,
            r#type,
        };
        Ok((self.family(r#type).expect("each type has one"), arguments))
    }
}

impl Parameter {
    fn value(&self, arguments: &Arguments) -> String {
        if self.is_integer {
            arguments.integer[self.index].to_string()
        } else {
            format!("{:?}", arguments.real[self.index])
        }
    }
}

impl Family {
    /// Its code for an instruction set, by that one's place in build.rs.
    #[inline]
    pub fn compiled(&self, set: usize) -> &'static CompiledFamily {
        self.compiled[set]
    }

    /// Tests the arguments, and gives the place of their sampler. The floating-point mode must be the default.
    pub fn check(&self, arguments: &Arguments) -> Result<usize> {
        let choose = self.compiled(0).choose.expect("portable code has it");
        match choose(arguments) {
            place @ 0.. => Ok(place as usize),
            rule => Err(self.refusal(rule.unsigned_abs(), arguments)),
        }
    }

    /// As `check`, for a family that has samplers.
    pub fn sampler(&self, arguments: &Arguments) -> Result<&'static Sampler> {
        self.check(arguments).map(|place| self.samplers[place])
    }

    /// Tests each parameter that `is_fixed` on its own, without the limits on several.
    pub fn check_fixed(
        &self,
        arguments: &Arguments,
        is_fixed: impl Fn(&Parameter) -> bool,
    ) -> Result {
        let test = self.compiled(0).broken_constraints;
        let broken = test.expect("portable code has it")(arguments);
        let mut rules = (1..).zip(self.rules);
        let found = rules.find(|(number, rule)| {
            let parameter = rule.parameter.map(|it| &self.distribution.parameters[it]);
            broken >> (number - 1) & 1 == 1 && parameter.is_some_and(&is_fixed)
        });
        found.map_or(Ok(()), |(number, _)| Err(self.refusal(number, arguments)))
    }

    #[cold]
    fn refusal(&self, rule: u32, arguments: &Arguments) -> Error {
        let text = self.explain(rule, arguments.r#type, Some(arguments));
        error!(
            INVALID_ARGUMENT,
            "{}",
            text.expect("its test gave the rule")
        )
    }

    /// Says what is wrong with parameters that break that rule, with their values if those are known.
    pub fn explain(
        &self,
        rule: u32,
        r#type: ElementType,
        arguments: Option<&Arguments>,
    ) -> Option<String> {
        let rule = self.rules.get((rule as usize).checked_sub(1)?)?;
        let parameters = self.distribution.parameters;
        let text = rule.message.replace("{type}", &r#type.to_string());
        Some(
            match (rule.parameter.map(|it| &parameters[it]), arguments) {
                (Some(it), Some(all)) => format!("{} is {}, and {text}", it.name, it.value(all)),
                (Some(it), None) => format!("{} {text}", it.name),
                (None, _) => parameters.iter().fold(text, |text, it| {
                    let value =
                        arguments.map_or(String::new(), |all| format!(" {}", it.value(all)));
                    text.replace(&format!("{{{}}}", it.name), &format!("{}{value}", it.name))
                }),
            },
        )
    }
}

impl PartialEq for Sampler {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Sampler {
    /// Its code for an instruction set. All give the same sizes.
    #[inline]
    pub fn compiled(&self, set: usize) -> &'static CompiledSampler {
        // SAFETY: the generated C++ and Rust list a family's samplers in the same order.
        unsafe { &*self.family.compiled(set).samplers.add(self.place) }
    }

    /// # Safety
    /// The sampler must be the one that its family chooses for these arguments, and the floating-point
    /// mode the default. With others, it may divide by 0 or write past a table.
    #[inline]
    pub unsafe fn prepare(&self, arguments: &Arguments) -> (Parameters, Needs) {
        let compiled = self.compiled(0);
        let mut parameters = smallvec![0; (compiled.parameter_bytes as usize).div_ceil(8)];
        let prepare = compiled.prepare.expect("portable code has it");
        // SAFETY: the caller's promise, and it writes only `parameter_bytes`.
        let needs = unsafe { prepare(arguments, parameters.as_mut_ptr()) };
        (parameters, needs)
    }
}
