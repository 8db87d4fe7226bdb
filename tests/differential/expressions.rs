//! Random expressions whose values SQL leaves no room about.

use crate::data::Type::{self, Array, Boolean, Date, Decimal, Double, Integer, Struct, Text, Timestamp};
use crate::queries::{Generator, Source};

const COMMON_TYPES: [Type; 15] = [
    Integer, Integer, Integer, Integer, Integer, Text, Text, Text, Decimal, Double, Date, Timestamp, Boolean, Array,
    Struct,
];

/// `{I}` stands for an integer expression, and so on for text, numerics, floats, dates (`E`), moments, booleans, arrays and
/// records. `{=}` is a comparison, and `{i}` and `{t}` are literals.
fn forms(kind: Type) -> &'static [&'static str] {
    match kind {
        Integer => &[
            "({I} + {I})",
            "({I} - {i})",
            "({I} * {I})",
            "({I} % 3)",
            "pmod({I}, 7)",
            "({I} div 4)",
            "try_add({I}, {I})",
            "try_multiply({I}, {I})",
            "try_mod({I}, {I})",
            "(- {I})",
            "abs({I})",
            "({I} & {I})",
            "shiftright({I}, 2)",
            "bigint({I})",
            "try_cast({I} AS TINYINT)",
            "try_cast({T} AS INT)",
            "try_cast({N} AS INT)",
            "int({B})",
            "length({T})",
            "instr({T}, '1')",
            "year({E})",
            "dayofweek({E})",
            "datediff({E}, {E})",
            "array_size({A})",
            "get({A}, 0)",
            "({R}).x",
            "({I} | {I})",
            "({I} ^ {i})",
            "(~ {I})",
            "shiftleft({I}, int({I} % 70))",
            "shiftrightunsigned({I}, 3)",
            "bit_count({I})",
            "try_subtract({I}, {I})",
            "({I} div nullif({I}, 0))",
            "pmod({I}, nullif({I}, 0))",
            "smallint({I})",
            "round({I}, -1)",
            "least({I}, {i})",
            "hash({I}, {T})",
            "xxhash64({N}, {A})",
            "ascii({T})",
            "hour({M})",
            "unix_micros({M})",
            "month({E})",
            "try_cast({F} AS INT)",
            "bigint(aggregate({A}, 0L, (z, x) -> z + coalesce(x, {I} % 5)))",
            "map(1, {I}, 2, {I})[int({I} % 3)]",
        ],
        Text => &[
            "concat({T}, {T})",
            "upper({T})",
            "substr({T}, 1, 2)",
            "substr({T}, -1)",
            "string({I})",
            "string({E})",
            "replace({T}, 'a', '')",
            "concat_ws('-', {T}, {T})",
            "({R}).y",
            "string({N})",
            "string({A})",
            "string({M})",
            "lpad({T}, 13, 'xy')",
            "reverse({T})",
            "trim({T})",
            "left({T}, int({I} % 14))",
            "regexp_extract({T}, '([0-9])', 1)",
            "CASE {I} WHEN 1 THEN 'a' WHEN 2 THEN '1' ELSE 'b' END",
        ],
        Decimal => &[
            "({N} + {N})",
            "({N} - {I})",
            "try_multiply({N}, {N})",
            "try_divide({N}, {I})",
            "round({N}, 1)",
            "floor({N})",
            "abs({N})",
            "({N} * 1.5)",
            "try_mod({N}, {N})",
            "try_divide({N}, {N})",
            "try_cast({N} AS DECIMAL(20, 0))",
            "(- {N})",
            "try_cast({I} AS DECIMAL(12, 1))",
        ],
        Double => &["({F} + {F})", "({F} * 2)", "(- {F})", "abs({F})", "double({I} % 100)", "nanvl({F}, 0.5D)"],
        Date => {
            &["date_add({E}, int({I} % 40))", "trunc({E}, 'month')", "add_months({E}, 1)", "date({M})", "last_day({E})"]
        }
        Timestamp => &["timestamp({E})", "date_trunc('hour', {M})", "({M} + INTERVAL 90 MINUTES)"],
        Boolean => &[
            "({B} AND {B})",
            "({B} OR {B})",
            "(NOT {B})",
            "(({B} AND {B}) OR ({B} AND {B}))",
            "({I} {=} {i})",
            "({I} <> {i})",
            "({I} {=} {I})",
            "({T} {=} {t})",
            "({N} {=} {I})",
            "({I} BETWEEN {i} AND {i})",
            "({I} IN ({i}, {i}, {i}))",
            "({I} NOT IN ({i}, {I}))",
            "({T} IN ({t}, {t}))",
            "({T} LIKE 'a%')",
            "({T} LIKE '%1%')",
            "({T} NOT LIKE '%_2')",
            "({B} IS NOT TRUE)",
            "({I} {=} {i})",
            "({T} NOT LIKE '%1%2%')",
            "({T} LIKE '%1')",
            "({I} NOT IN (1, 2, 3, 5, 8, {i}))",
            "({T} NOT IN ('1', '2', 'a1', 'a2', {t}))",
            "({N} {=} 0.75)",
            "({I} {=} 2.5)",
            "({I} {=} 2.5D)",
            "({F} {=} 0D)",
            "(year({E}) {=} 2020)",
            "({E} {=} TIMESTAMP '2020-02-27 12:00:00')",
            "((bigint({I}), {T}) {=} (2L, '1'))",
            "array_contains({A}, 1)",
            "exists({A}, x -> x > {i})",
        ],
        Array => &["array(int({I} % 5), 1)", "sort_array({A})", "filter({A}, x -> x IS NOT NULL)", "concat({A}, {A})"],
        Struct => &["named_struct('x', bigint({I}), 'y', {T})"],
    }
}

fn literals(kind: Type) -> &'static [&'static str] {
    match kind {
        Integer => {
            &["1", "0", "2", "3", "4", "7", "-1", "20", "127", "256", "2147483647", "-9223372036854775808", "int(NULL)"]
        }
        Text => &["'1'", "''", "'a'", "'a1'", "'2'", "'abcdefghijk0'", "'b'", "string(NULL)"],
        Decimal => &["0.5", "0.00", "-1.25", "1.125", "12345678901234567890.1"],
        Double => &["0.5D", "0D", "-1D", "double('NaN')"],
        Date => &["DATE '2020-02-28'", "DATE '1970-01-01'", "DATE '2020-03-01'"],
        Timestamp => &["TIMESTAMP '2020-02-27 00:00:00'", "TIMESTAMP '1970-01-01 00:00:00'"],
        Boolean => &["true", "false", "boolean(NULL)"],
        Array => &["array(1, 2)", "array(0)"],
        Struct => &["named_struct('x', 1L, 'y', '1')"],
    }
}

impl Generator<'_> {
    pub fn any_type(&mut self) -> Type {
        self.choices.pick(&COMMON_TYPES)
    }

    pub fn comparison(&mut self) -> &'static str {
        self.choices.pick(&["=", "<", ">=", "<>", ">", "<=", "<=>"])
    }

    /// A column if there is one of this type.
    pub fn column(&mut self, source: &Source, kind: Type) -> String {
        let columns: Vec<_> = source.columns.iter().filter(|column| column.kind == kind).collect();
        if columns.is_empty() { self.literal(kind) } else { self.choices.pick(&columns).name.clone() }
    }

    fn literal(&mut self, kind: Type) -> String {
        self.choices.pick(literals(kind)).into()
    }

    pub fn expression(&mut self, source: &Source, kind: Type, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.column(source, kind) };
        let own = format!("{{{}}}", letter(kind));
        let form = match self.choices.below(16) {
            0..7 => return self.column(source, kind),
            7 => return self.literal(kind),
            8 => self.choices.pick(&["coalesce(#, #)", "nullif(#, #)", "greatest(#, #)"]).replace('#', &own),
            9 => self.choices.pick(&["if({B}, #, #)", "CASE WHEN {B} THEN # WHEN {B} THEN # END"]).replace('#', &own),
            _ => self.choices.pick(forms(kind)).into(),
        };
        self.fill(source, &form, depth)
    }

    pub fn predicate(&mut self, source: &Source, depth: usize) -> String {
        let own = format!("{{{}}}", letter(self.any_type()));
        match self.choices.below(8) {
            0 => self.fill(source, &format!("({own} IS NOT NULL)"), depth),
            1 => self.fill(source, &format!("({own} IS NULL)"), depth),
            2 | 3 => self.fill(source, &format!("({own} {{=}} {own})"), depth),
            _ => {
                let form = self.choices.pick(forms(Boolean));
                self.fill(source, form, depth)
            }
        }
    }

    pub fn fill(&mut self, source: &Source, form: &str, depth: usize) -> String {
        let mut parts = form.split('{');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (hole, rest) in parts.filter_map(|part| part.split_once('}')) {
            text += &match hole {
                "=" => self.comparison().into(),
                "i" => self.literal(Integer),
                "t" => self.literal(Text),
                "B" if depth > 0 => self.predicate(source, depth - 1),
                "B" => self.fill(source, "({I} {=} {i})", 0),
                _ => {
                    let kind = COMMON_TYPES.into_iter().find(|kind| letter(*kind) == hole);
                    self.expression(source, kind.unwrap_or(Boolean), depth)
                }
            };
            text += rest;
        }
        text
    }

    /// An aggregate call, which `suffix` follows, in an expression of the type that is returned.
    pub fn aggregate(&mut self, source: &Source, suffix: &str) -> (String, Type) {
        let (kind, unique) = (self.any_type(), source.columns.iter().find(|column| column.is_unique));
        let picked;
        let (form, kind) = match self.choices.below(17) {
            0 | 1 => ("count(*)~", Integer),
            2 => ("count(#)~", Integer),
            3 | 4 if suffix.is_empty() => (
                self.choices.pick(&["count(DISTINCT {I})~", "count(DISTINCT {T})~", "sum(DISTINCT {I} % 50)~"]),
                Integer,
            ),
            5 => ("min(#)~", kind),
            6 => ("max(#)~", kind),
            7 => (self.choices.pick(&["sum({N})~", "try_avg({N})~"]), Decimal),
            8 => (self.choices.pick(&["sum({F})~", "rint(avg({F})~ * 64)", "rint(avg({I} % 1000)~ * 64)"]), Double),
            9 => (self.choices.pick(&["bool_and({B})~", "bool_or({B})~"]), Boolean),
            10 => (self.choices.pick(&["bit_xor({I})~", "count_if({B})~", "size(collect_set({I} % 9)~)"]), Integer),
            14 => {
                let forms = ["sort_array(collect_list(int({I} % 9))~)", "sort_array(collect_set(int({I} % 9))~)"];
                if source.rows < 1000 { (self.choices.pick(&forms), Array) } else { ("bit_and({I})~", Integer) }
            }
            15 if suffix.is_empty()
                && let Some(key) = unique =>
            {
                picked = format!("{}(#, {})~", self.choices.pick(&["min_by", "max_by"]), key.name);
                (&picked[..], kind)
            }
            16 if !suffix.contains("ORDER") => {
                (self.choices.pick(&["median({I} % 1000)~", "rint(var_pop({I} % 9)~ * 1.2345D)"]), Double)
            }
            11 => ("sum({I})~", Integer),
            _ => ("sum({I} % 1000)~", Integer),
        };
        let filter = if self.choices.one_in(6) { " FILTER (WHERE {B})" } else { "" };
        let form = form.replace('#', &format!("{{{}}}", letter(kind))).replace('~', &format!("{filter}{suffix}"));
        (self.fill(source, &form, 1), kind)
    }

    /// Calls that depend on the order of peers are ordered by a unique column.
    pub fn window(&mut self, source: &Source) -> (String, Type) {
        let (partition, key, kind) = (self.any_type(), self.any_type(), self.any_type());
        let partition = if self.choices.one_in(3) {
            String::new()
        } else {
            format!("PARTITION BY {} ", self.column(source, partition))
        };
        let direction = self.choices.pick(&["", " DESC", " NULLS LAST", " DESC NULLS FIRST"]);
        let ordered = format!("{partition}ORDER BY {}{direction}", self.expression(source, key, 1));
        let unique =
            source.columns.iter().find(|column| column.is_unique).map(|column| format!("{ordered}, {}", column.name));
        let frame = self.choices.pick(&[
            "UNBOUNDED PRECEDING AND CURRENT ROW",
            "2 PRECEDING AND 1 FOLLOWING",
            "3 PRECEDING AND 1 PRECEDING",
            "1 FOLLOWING AND 4 FOLLOWING",
            "UNBOUNDED PRECEDING AND 1 PRECEDING",
            "CURRENT ROW AND CURRENT ROW",
            if source.rows < 1000 { "CURRENT ROW AND UNBOUNDED FOLLOWING" } else { "1 PRECEDING AND CURRENT ROW" },
        ]);
        let value = self.column(source, kind);
        let nulls = self.choices.pick(&["", " IGNORE NULLS"]);
        match (self.choices.below(9), unique) {
            (0, _) => self.aggregate(source, &format!(" OVER ({partition})")),
            (1, _) => self.aggregate(source, &format!(" OVER ({ordered})")),
            (2, _) if source.rows < 1000 => {
                let key = self.column(source, Integer);
                self.aggregate(
                    source,
                    &format!(" OVER ({partition}ORDER BY bigint({key} % 100){direction} RANGE BETWEEN {frame})"),
                )
            }
            (3 | 4, Some(order)) => self.aggregate(source, &format!(" OVER ({order} ROWS BETWEEN {frame})")),
            (5, Some(order)) => {
                (format!("{} OVER ({order})", self.choices.pick(&["row_number()", "ntile(3)"])), Integer)
            }
            (6, Some(order)) => {
                let (function, rows) = (self.choices.pick(&["lag", "lead"]), 1 + self.choices.below(3));
                (format!("{function}({value}, {rows}){nulls} OVER ({order})"), kind)
            }
            (7, Some(order)) => {
                let call = self.choices.pick(&["first(#)", "last(#)", "nth_value(#, 2)"]).replace('#', &value);
                (format!("{call}{nulls} OVER ({order} ROWS BETWEEN {frame})"), kind)
            }
            _ => (format!("{} OVER ({ordered})", self.choices.pick(&["rank()", "dense_rank()"])), Integer),
        }
    }
}

fn letter(kind: Type) -> &'static str {
    match kind {
        Integer => "I",
        Text => "T",
        Decimal => "N",
        Double => "F",
        Date => "E",
        Timestamp => "M",
        Boolean => "L",
        Array => "A",
        Struct => "R",
    }
}
