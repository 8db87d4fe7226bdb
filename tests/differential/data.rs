//! Tables whose values sit on the edges of the engine's specializations. All have the same columns.

use crate::choices::Choices;

/// Types that the same expressions suit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Integer,
    Text,
    Decimal,
    Double,
    Date,
    Timestamp,
    Boolean,
    Array,
    Struct,
}

/// After `id`, which is unique.
pub const COLUMNS: [(&str, Type); 12] = [
    ("i", Type::Integer),
    ("j", Type::Integer),
    ("k", Type::Integer),
    ("s", Type::Text),
    ("t", Type::Text),
    ("d", Type::Decimal),
    ("f", Type::Double),
    ("e", Type::Date),
    ("m", Type::Timestamp),
    ("b", Type::Boolean),
    ("a", Type::Array),
    ("r", Type::Struct),
];

/// Around a batch, a morsel, and what one and two bytes can count.
const SIZES: [usize; 16] = [1, 0, 3, 7, 12, 20, 20, 40, 60, 100, 257, 600, 4097, 20_000, 66_000, 270_000];

pub struct Table {
    pub name: String,
    pub rows: usize,
    pub query: String,
    /// Each one's name and value.
    columns: Vec<(&'static str, String)>,
    partitions: usize,
}

impl Table {
    fn new(name: String, rows: usize, columns: Vec<(&'static str, String)>, partitions: usize) -> Self {
        let items: Vec<_> = columns.iter().map(|(name, value)| format!("{value} AS {name}")).collect();
        let query = format!("SELECT {} FROM range(0, {rows}, 1, {partitions}) AS rows(n)", items.join(", "));
        Self { name, rows, query, columns, partitions }
    }

    /// Without the columns that `query` does not mention.
    pub fn narrowed_for(&self, query: &str) -> Self {
        let is_mentioned = |name: &str| query.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
        let columns = self.columns.iter().filter(|(name, _)| *name == "id" || is_mentioned(name)).cloned().collect();
        Self::new(self.name.clone(), self.rows, columns, self.partitions)
    }
}

pub fn tables(choices: &mut Choices, most_rows: usize) -> Vec<Table> {
    let sizes: Vec<_> = SIZES.into_iter().filter(|rows| *rows <= most_rows).collect();
    let is_tame = !choices.one_in(3);
    let table = |number: usize| {
        // The first is among the largest, like a table of facts.
        let rows = choices.pick(&sizes[if number == 0 && is_tame { sizes.len().saturating_sub(3) } else { 0 }..]);
        let id = choices.pick(&["n", "n", "n + 1", "n + 1", "n * 7919 % 1000003", "n * 3 - 10", "n * 1000000007"]);
        let values = COLUMNS
            .iter()
            .enumerate()
            .map(|(salt, (name, kind))| (*name, Values { choices, is_tame, salt: 100 * number + salt }.column(*kind)));
        let columns = [("id", id.to_owned())].into_iter().chain(values).collect();
        Table::new(format!("t{number}"), rows, columns, choices.pick(&[1, 1, 2, 5]))
    };
    (0..3).map(table).collect()
}

struct Values<'a> {
    choices: &'a mut Choices,
    /// Such values seldom lie on an edge, so that keys match and filters pass.
    is_tame: bool,
    salt: usize,
}

impl Values<'_> {
    fn is_wild(&mut self) -> bool {
        !self.is_tame || self.choices.one_in(6)
    }

    fn column(&mut self, kind: Type) -> String {
        let value = self.value(kind);
        let tenths: &[_] = if self.is_wild() { &[0, 0, 0, 0, 1, 1, 1, 5, 9, 10] } else { &[0, 0, 1] };
        match self.choices.pick(tenths) {
            0 => value,
            tenths => format!("if(pmod(hash(n, {}), 10) < {tenths}, NULL, {value})", self.salt + 50),
        }
    }

    fn value(&mut self, kind: Type) -> String {
        match kind {
            Type::Integer => self.integer(),
            Type::Text if !self.is_wild() => {
                format!("concat('{}', {})", self.choices.pick(&["", "", "a"]), self.number())
            }
            Type::Text if self.choices.one_in(4) => self.among(&[
                "''",
                "'a'",
                "'A'",
                "' '",
                "'é'",
                "'ab'",
                "'abcdefghijkl'",
                "'abcdefghijklm'",
                "'1'",
                "'%'",
            ]),
            Type::Text => {
                let prefix = self.choices.pick(&["", "", "a", "abcdefghijk", "a long prefix that every value has "]);
                format!("concat('{prefix}', {})", self.number())
            }
            Type::Decimal if self.is_wild() && self.choices.one_in(3) => {
                let (nines, scale) = self.choices.pick(&[(9, 2), (18, 2), (19, 0), (30, 6), (38, 4)]);
                let most = format!("{}.{}", "9".repeat(nines - scale), "9".repeat(scale));
                format!("CAST({} AS DECIMAL({nines}, {scale}))", self.among(&["0", "1", &most, &format!("-{most}")]))
            }
            Type::Decimal => {
                let digits = self.choices.pick(&["9, 2", "15, 2", "18, 4", "25, 3", "38, 10"]);
                format!("CAST(({} - 5) * 0.25 AS DECIMAL({digits}))", self.number())
            }
            // Sums of quarters are exact in any order.
            Type::Double if self.choices.one_in(3) => {
                format!("double({})", self.among(&["'0'", "'-0.0'", "'1.5'", "'NaN'", "'inf'", "'-inf'", "'-2'"]))
            }
            Type::Double => {
                format!("CAST(({} % 1000 - 5) / 4 AS {})", self.number(), self.choices.pick(&["DOUBLE", "FLOAT"]))
            }
            Type::Date => {
                format!("date_add(DATE '{}', int({}))", self.choices.pick(&["2020-02-25", "1969-12-29"]), self.number())
            }
            Type::Timestamp => {
                let step = self.choices.pick(&["86400000000", "1", "3600000000", "999999999"]);
                format!(
                    "timestamp_micros({} + {} * {step}L)",
                    self.choices.pick(&["1582588800000000", "-5"]),
                    self.number()
                )
            }
            Type::Boolean => format!("{} % 2 = 0", self.number()),
            Type::Array => format!("slice(array(int({}), 2, NULL, 1), 1, int({} % 5))", self.number(), self.number()),
            Type::Struct => {
                format!("named_struct('x', nullif({} % 4, 3), 'y', string({}))", self.number(), self.number())
            }
        }
    }

    fn integer(&mut self) -> String {
        let (name, bits) =
            self.choices.pick(&[("INT", 32), ("BIGINT", 64), ("INT", 32), ("SMALLINT", 16), ("TINYINT", 8)]);
        let most = i64::MAX >> (64 - bits);
        let number = format!("{} % {}", self.number(), most.min(100_000));
        let value = match if self.is_wild() { self.choices.below(10) } else { 0 } {
            0..5 => number,
            5 => format!("{number} - 3"),
            6 => format!("{most} - {number}"),
            7 => format!("{number} + {}", -most - 1),
            8 => format!("{number} * {}", (most / 100_000).max(1)),
            _ => self.among(&["0", "1", "-1", &most.to_string(), &(-most - 1).to_string()]),
        };
        format!("CAST({value} AS {name})")
    }

    /// From zero to the number of rows, or to 70,000.
    fn number(&mut self) -> String {
        let count = self.choices.pick(&[3, 2, 5, 5, 10, 10, 30, 255, 256, 257, 70_000]);
        match self.choices.below(8) {
            0 => "n".into(),
            1 => format!("(n div {count})"),
            2 => format!("(n % {count})"),
            3 => format!("if(n % 9 = 0, n, {count})"),
            _ => format!("pmod(xxhash64(n, {}), {count})", self.salt),
        }
    }

    fn among(&self, values: &[&str]) -> String {
        format!("array({})[pmod(hash(n, {}), {})]", values.join(", "), self.salt, values.len())
    }
}
