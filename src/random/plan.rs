//! Checks a caller's distribution, and gets it ready to fill with.

use super::table::Table;
use super::unit::Unit;
use super::{sobol, weights};
use crate::abi::*;
use crate::backend::fill::Values;
use crate::base::element::ElementType;
use crate::base::error::{Error, Result, fail};
use crate::base::float_mode;
use crate::distributions::compiled::Arguments;
use crate::distributions::{Distribution, MAX_PARAMETERS, Parameters, Sampler};
use std::sync::Arc;

pub struct Plan {
    pub values: Values,
    /// For shuffles and Sobol points, whose parts a fill must not mix.
    pub unit: Option<Unit>,
    pub table: Option<Arc<Table>>,
}

impl Plan {
    /// For fixed parameters. This is inlined so that the plan, which is large, is built in its place.
    #[inline(always)]
    pub fn of(given: &cuplus_distribution) -> Result<Self> {
        let distribution = Distribution::of(given.kind)?;
        let about = |cause: Error| cause.about(format_args!("{}", distribution.title));
        let (sampler, arguments, mut table) =
            float_mode::with_default(|| Self::choose(distribution, given)).map_err(about)?;
        // SAFETY: the family chose it for these arguments.
        let (parameters, needs) =
            float_mode::with_default(|| unsafe { sampler.prepare(&arguments) });
        if needs.dimensions > 0 {
            table = Some(sobol::table(needs.dimensions as usize).map_err(about)?);
        }
        let [length, is_scrambled] = given.integer.map(|it| it as u64);
        let unit = match given.kind {
            CUPLUS_DIST_PERMUTATION => Some(Unit::Shuffle(length)),
            CUPLUS_DIST_SOBOL | CUPLUS_DIST_SOBOL_NORMAL => Some(Unit::Point {
                dimensions: length,
                excludes_first: given.kind == CUPLUS_DIST_SOBOL_NORMAL && is_scrambled == 0,
            }),
            _ => None,
        };
        let values = Values {
            fold: needs.fold as usize,
            ..Self::prepared(sampler, arguments, parameters).values
        };
        Ok(Self {
            values,
            unit,
            table,
        })
    }

    /// Checks fixed parameters. Gives their sampler, and the table of a distribution that has weights.
    fn choose(
        distribution: &Distribution,
        given: &cuplus_distribution,
    ) -> Result<(&'static Sampler, Arguments, Option<Arc<Table>>)> {
        let (family, mut arguments) = distribution.read(given)?;
        if distribution.is_vector {
            fail!(
                INVALID_ARGUMENT,
                "its values are vectors, which only cuplus_fill_array makes"
            );
        }
        let mut table = None;
        if distribution.takes_weights {
            if given.weights == 0 {
                fail!(
                    INVALID_ARGUMENT,
                    "weights is 0, and must come from cuplus_weights_create"
                );
            }
            arguments.table_length = table.insert(weights::table(given.weights)?).len() as u64;
        }
        Ok((family.sampler(&arguments)?, arguments, table))
    }

    /// For a sampler that needs no table, with what it prepared.
    #[inline(always)]
    pub fn prepared(
        sampler: &'static Sampler,
        arguments: Arguments,
        parameters: Parameters,
    ) -> Self {
        let values = Values {
            family: sampler.family,
            arguments,
            arrays: [None; MAX_PARAMETERS],
            sampler: Some(sampler),
            parameters,
            fold: 0,
        };
        Self::from(values)
    }

    /// For vectors, and for parameters of which some are arrays, with these types. The real ones come first.
    pub fn varying(
        distribution: &Distribution,
        given: &cuplus_distribution,
        arrays: [Option<ElementType>; MAX_PARAMETERS],
    ) -> Result<Self> {
        let (family, arguments) = distribution.read(given)?;
        if family.module.is_none() && !distribution.is_vector {
            fail!(INVALID_ARGUMENT, "its parameters cannot be arrays");
        }
        float_mode::with_default(|| {
            if arrays.iter().all(Option::is_none) {
                return family.check(&arguments).map(drop);
            }
            family.check_fixed(&arguments, |it| arrays[distribution.place_of(it)].is_none())
        })?;
        Ok(Self::from(Values {
            family,
            arguments,
            arrays,
            sampler: None,
            parameters: Parameters::new(),
            fold: 0,
        }))
    }

    pub fn element_bytes(&self) -> usize {
        self.values.arguments.r#type.bytes()
    }
}

impl From<Values> for Plan {
    fn from(values: Values) -> Self {
        Self {
            values,
            unit: None,
            table: None,
        }
    }
}
