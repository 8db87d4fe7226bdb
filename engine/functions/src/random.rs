//! Random numbers. With a seed, each partition draws the same ones as in Spark.

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use sinter_core::{DataType as T, Datum, Result, bail};

use crate::coercion::wider_without_strings;
use crate::hash::murmur3;
use crate::registry::{Call, Definition};
use crate::{Expr, Function, Position, evaluate};

pub(crate) static DEFINITIONS: &[Definition] = &[
    Definition::scalar(&["rand", "random"], 0..=1, "[seed]", "A random double from 0 up to 1.", |call| {
        Ok(draw("rand", seed(&call, 0)?, XorShift::next_double))
    }),
    Definition::scalar(&["randn"], 0..=1, "[seed]", "A random double from the standard normal distribution.", |call| {
        Ok(draw("randn", seed(&call, 0)?, XorShift::next_gaussian))
    }),
    Definition::scalar(
        &["uniform"],
        2..=3,
        "low, high[, seed]",
        "A random number between two constants, of their type.",
        uniform,
    ),
];

/// Spark's `XORShiftRandom`.
pub struct XorShift {
    state: u64,
    spare_gaussian: Option<f64>,
}

impl XorShift {
    pub fn new(seed: i64) -> Self {
        const SCALA_ARRAY_SEED: u32 = 0x3c07_4a61;
        let low = murmur3(&seed.to_be_bytes(), SCALA_ARRAY_SEED);
        let high = murmur3(&seed.to_be_bytes(), low);
        Self { state: u64::from(high) << 32 | u64::from(low), spare_gaussian: None }
    }

    #[inline]
    pub fn next_bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    #[inline]
    pub fn next_double(&mut self) -> f64 {
        (self.next_bits(26) << 27 | self.next_bits(27)) as f64 / (1u64 << 53) as f64
    }

    /// Marsaglia's polar method, which finds two at a time.
    fn next_gaussian(&mut self) -> f64 {
        self.spare_gaussian.take().unwrap_or_else(|| {
            loop {
                let [x, y] = [(); 2].map(|()| 2.0 * self.next_double() - 1.0);
                let square = x * x + y * y;
                if square < 1.0 && square != 0.0 {
                    let factor = (-2.0 * libm::log(square) / square).sqrt();
                    self.spare_gaussian = Some(y * factor);
                    break x * factor;
                }
            }
        })
    }
}

/// As Java's `nextInt`: from 0 up to `bound`, which must be positive. `draw` gives 31 random bits.
pub(crate) fn below(bound: i32, mut draw: impl FnMut() -> u64) -> i32 {
    if bound.count_ones() == 1 {
        return ((draw() * bound as u64) >> 31) as i32;
    }
    loop {
        let bits = draw() as i32;
        if (bits - bits % bound).checked_add(bound - 1).is_some() {
            return bits % bound;
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Seed {
    value: i64,
    /// What each round of a recursion adds.
    stride: i64,
}

impl Seed {
    /// Its rounds share no numbers.
    fn own(value: i64) -> Self {
        Self { value, stride: 1 << 32 }
    }

    pub fn at(self, Position { partition, round }: Position) -> i64 {
        self.value.wrapping_add(partition as i64).wrapping_add(self.stride.wrapping_mul(round as i64))
    }
}

impl fmt::Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// Differs each time.
pub fn fresh_seed() -> i64 {
    RandomState::new().hash_one(()) as i64
}

/// The constant at `index`, or the call's own seed if it has no such argument.
pub(crate) fn seed(call: &Call<'_>, index: usize) -> Result<Seed> {
    // Spark adds one for each round, so that a round repeats the numbers of the next partition in the last.
    Ok(match call.args.get(index).map(|seed| given_seed(call, index, seed)).transpose()? {
        Some(value) if !call.context.ignores_seeds => Seed { value, stride: 1 },
        _ => Seed::own(call.seed.unwrap_or_else(fresh_seed)),
    })
}

fn given_seed(call: &Call<'_>, index: usize, seed: &Expr) -> Result<i64> {
    if !seed.is_constant() {
        bail!("SEED_EXPRESSION_IS_UNFOLDABLE", "The seed of `{}` must be a constant.", call.name);
    }
    if !matches!(seed.data_type(), T::Null | T::Int | T::Long) {
        return Err(call.wrong_type(index, "\"INT\" or \"BIGINT\""));
    }
    evaluate(seed).map(|seed| if seed.is_null() { 0 } else { seed.datum().int() })
}

fn draw(name: &'static str, seed: Seed, next: impl Fn(&mut XorShift) -> f64 + Copy + Send + Sync + 'static) -> Expr {
    let function = Function::stateful(name, move |position| {
        let mut generator = XorShift::new(seed.at(position));
        Box::new(move |_, _| Ok(Datum::Float(next(&mut generator))))
    });
    function.total().detail(seed).apply(Vec::new(), T::Double)
}

/// Spark's sampler draws the same numbers as `rand` does.
pub fn sampler(seed: i64) -> Expr {
    draw("rand", Seed::own(seed), XorShift::next_double)
}

fn uniform(call: Call<'_>) -> Result<Expr> {
    let bound = |index| match call.data_type(index) {
        data_type if data_type.is_numeric() || *data_type == T::Null => {
            call.constant(index, &T::Double).map(|value| Expr::literal(value, T::Double))
        }
        _ => Err(call.wrong_type(index, "a number")),
    };
    let (low, high) = (bound(0)?, bound(1)?);
    if call.args.len() == 3 {
        call.constant(2, call.data_type(2))?;
    }
    let data_type = wider_without_strings(call.data_type(0), call.data_type(1), false)
        .filter(|_| (0..2).all(|index| call.data_type(index).is_numeric()));
    let width = call.resolve("-", vec![high, low.clone()])?;
    let offset = call.resolve("*", vec![width, draw("rand", seed(&call, 2)?, XorShift::next_double)])?;
    call.cast(call.resolve("+", vec![low, offset])?, &data_type.unwrap_or(T::Double))
}
