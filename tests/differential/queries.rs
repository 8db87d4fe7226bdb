//! Random queries that have one right set of rows, and that Spark runs too.

use crate::choices::Choices;
use crate::data::{COLUMNS, Table, Type};

/// No join pairs more rows than this, except by a unique key.
const MOST_PAIRS: usize = 100_000;

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub kind: Type,
    pub is_unique: bool,
}

/// A query, or what stands after `FROM`.
#[derive(Clone)]
pub struct Source {
    pub text: String,
    pub columns: Vec<Column>,
    /// An upper bound.
    pub rows: usize,
}

pub struct Generator<'a> {
    pub choices: &'a mut Choices,
    tables: Vec<Source>,
    aliases: usize,
    misleads_spark: bool,
}

pub struct Query {
    pub text: String,
    /// Whether it orders its rows fully.
    pub is_ordered: bool,
    /// Whether it may have a correlated `LIMIT` that Spark applies to all outer rows together.
    pub misleads_spark: bool,
}

pub fn query(choices: &mut Choices, tables: &[Table]) -> Query {
    let source = |table: &Table| {
        let columns = [("id", Type::Integer)].into_iter().chain(COLUMNS);
        let columns = columns.map(|(name, kind)| Column { name: name.into(), kind, is_unique: name == "id" });
        Source { text: table.name.clone(), columns: columns.collect(), rows: table.rows }
    };
    let mut generator =
        Generator { choices, tables: tables.iter().map(source).collect(), aliases: 0, misleads_spark: false };
    let mut with = String::new();
    if generator.choices.one_in(30) {
        let start = generator.relation(0);
        let [number, text] = [Type::Integer, Type::Text].map(|kind| generator.column(&start, kind));
        let first = select(
            "",
            &[(format!("bigint({number} % 7)"), Type::Integer), (text, Type::Text)],
            &start.text,
            3 * start.rows,
        );
        with = format!("WITH RECURSIVE w AS ({} UNION ALL SELECT c0 + 5, c1 || c0 FROM w WHERE c0 < 4) ", first.text);
        generator.tables.extend(std::iter::repeat_n(Source { text: "w".into(), ..first }, 3));
    } else if generator.choices.one_in(6) {
        let common = generator.query(1);
        with = format!("WITH w AS ({}) ", common.text);
        generator.tables.extend(std::iter::repeat_n(Source { text: "w".into(), ..common }, 3));
    }
    let depth = generator.choices.below(3);
    let (query, is_ordered) = (generator.query(depth), generator.choices.one_in(4));
    let order = if is_ordered { generator.order(&query) } else { String::new() };
    Query { text: format!("{with}{}{order}", query.text), is_ordered, misleads_spark: generator.misleads_spark }
}

impl Generator<'_> {
    fn query(&mut self, depth: usize) -> Source {
        if depth > 0 && self.choices.one_in(6) {
            return self.set_operation(depth - 1);
        }
        if depth > 0 && self.choices.one_in(10) {
            return self.best_rows(depth - 1);
        }
        if depth > 0 && self.choices.one_in(14) {
            return self.sibling_aggregates();
        }
        let mut source = self.joins(depth);
        let conditions: Vec<_> =
            (0..self.choices.pick(&[0, 0, 0, 1, 1, 1, 2])).map(|_| self.condition(&source, depth)).collect();
        if !conditions.is_empty() {
            source.text += &format!(" WHERE {}", conditions.join(" AND "));
        }
        if self.choices.below(5) >= 3 { self.aggregation(source) } else { self.projection(source, depth) }
    }

    fn projection(&mut self, source: Source, depth: usize) -> Source {
        let (mut items, has_windows) = (Vec::new(), self.choices.one_in(4));
        for _ in 0..=self.choices.below(4) {
            let kind = self.any_type();
            items.push(match self.choices.below(8) {
                4.. if has_windows => self.window(&source),
                7 if depth > 0 => self.scalar_subquery(&source, depth - 1),
                _ => (self.expression(&source, kind, 2), kind),
            });
        }
        let unique = source.columns.iter().find(|column| column.is_unique).filter(|_| self.choices.one_in(2));
        items.extend(unique.map(|column| (column.name.clone(), Type::Integer)));
        let distinct = if self.choices.one_in(8) { "DISTINCT " } else { "" };
        let mut query = select(distinct, &items, &source.text, source.rows);
        query.columns[items.len() - 1].is_unique = unique.is_some();
        query
    }

    /// Keys go by their positions, since constants among them would otherwise be taken for positions.
    fn aggregation(&mut self, source: Source) -> Source {
        let (mut items, has_sets) = (Vec::new(), self.choices.one_in(5));
        for _ in 0..self.choices.pick(&[0, 1, 1, 1, 2, 2, 3]) {
            let column = self.choices.pick(&source.columns);
            let key = if has_sets { column.name } else { self.expression(&source, column.kind, 1) };
            items.push((key, column.kind));
        }
        let keys = items.len();
        let positions = (1..=keys).map(|place| place.to_string()).collect::<Vec<_>>().join(", ");
        let mut clauses = match keys {
            0 => String::new(),
            _ if has_sets => {
                let sets = self.choices.pick(&["ROLLUP (#)", "CUBE (#)", "GROUPING SETS ((#), (1), ())"]);
                items.push(("grouping_id()".into(), Type::Integer));
                format!(" GROUP BY {}", sets.replace('#', &positions))
            }
            _ => format!(" GROUP BY {positions}"),
        };
        for _ in 0..=self.choices.below(3) {
            items.push(self.aggregate(&source, ""));
        }
        if self.choices.one_in(6) {
            let form = self.choices.pick(&[" HAVING count(*) {=} {i}", " HAVING sum({I} % 9) {=} {i}"]);
            clauses += &self.fill(&source, form, 0);
        }
        let rows = if keys == 0 { 1 } else { source.rows << if has_sets { keys + 1 } else { 0 } };
        let mut query = select("", &items, &format!("{}{clauses}", source.text), rows);
        query.columns[0].is_unique = keys == 1 && !has_sets && items[0].1 == Type::Integer;
        query
    }

    /// The first rows of each group, by a filter on their rank.
    fn best_rows(&mut self, depth: usize) -> Source {
        let (source, kinds) = (self.joins(depth), [(); 3].map(|()| self.any_type()));
        let [group, key, value] = kinds.map(|kind| self.expression(&source, kind, 1));
        let order = format!("ORDER BY {key}{}", self.choices.pick(&["", " DESC"]));
        let partition = if self.choices.one_in(4) { String::new() } else { format!("PARTITION BY {group} ") };
        // Peers differ in their other values, which a row number must therefore leave out.
        let function = self.choices.pick(&["rank", "row_number", "dense_rank"]);
        let kept = if function == "row_number" { (key, kinds[1]) } else { (value, kinds[2]) };
        let ranked = select(
            "",
            &[kept, (format!("{function}() OVER ({partition}{order})"), Type::Integer)],
            &source.text,
            source.rows,
        );
        let test = self.choices.pick(&["= 1", "<= 2", "< 4", "<= 300", "= 2"]);
        Source { text: format!("SELECT * FROM ({}) ranked WHERE c1 {test}", ranked.text), ..ranked }
    }

    /// Aggregates of the same rows under different filters, side by side or one after another.
    fn sibling_aggregates(&mut self) -> Source {
        let (source, count) = (self.joins(0), 2 + self.choices.below(3));
        let sibling = |this: &mut Self, (value, kind): (String, Type)| {
            (format!("SELECT {value} AS c0 FROM {} WHERE {}", source.text, this.predicate(&source, 0)), kind)
        };
        if self.choices.one_in(2) {
            let value = self.aggregate(&source, "");
            let branches: Vec<_> = (0..count).map(|_| sibling(self, value.clone()).0).collect();
            return Source { text: branches.join(" UNION ALL "), ..select("", &[value], "", count) };
        }
        let item = |_| {
            let value = self.aggregate(&source, "");
            let (query, kind) = sibling(self, value);
            (format!("({query})"), kind)
        };
        select("", &(0..count).map(item).collect::<Vec<_>>(), "range(1)", 1)
    }

    fn set_operation(&mut self, depth: usize) -> Source {
        let kinds: Vec<_> = (0..=self.choices.below(2)).map(|_| self.any_type()).collect();
        let [left, right] = [(); 2].map(|()| {
            let source = self.relation(depth);
            let items: Vec<_> = kinds.iter().map(|kind| (self.expression(&source, *kind, 1), *kind)).collect();
            select("", &items, &source.text, source.rows)
        });
        let operators = ["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"];
        let text = format!("{} {} {}", left.text, self.choices.pick(&operators), right.text);
        Source { text, columns: left.columns, rows: left.rows + right.rows }
    }

    /// Orders by every column, and perhaps takes the first rows.
    fn order(&mut self, query: &Source) -> String {
        let direction = |place| format!("{place}{}", self.choices.pick(&["", " DESC", " NULLS LAST"]));
        let keys = (1..=query.columns.len()).map(direction).collect::<Vec<_>>().join(", ");
        format!(
            " ORDER BY {keys}{}",
            self.choices.pick(&[" LIMIT 3", "", " LIMIT 1", " LIMIT 40", " LIMIT 5 OFFSET 2"])
        )
    }

    /// A table or a subquery under a new alias.
    fn relation(&mut self, depth: usize) -> Source {
        let mut source = self.choices.pick(&self.tables);
        if depth > 0 && self.choices.one_in(2) {
            source = self.query(depth - 1);
            let order = if self.choices.one_in(6) { self.order(&source) } else { String::new() };
            source.text = format!("({}{order})", source.text);
        }
        self.aliased(source)
    }

    fn aliased(&mut self, mut source: Source) -> Source {
        self.aliases += 1;
        source.text += &format!(" q{}", self.aliases);
        source.columns.iter_mut().for_each(|column| column.name.insert_str(0, &format!("q{}.", self.aliases)));
        source
    }

    fn joins(&mut self, depth: usize) -> Source {
        let mut source = self.relation(depth);
        for _ in 0..self.choices.pick(&[0, 0, 0, 1, 1, 2, 3]) {
            let right = self.relation(depth);
            let Some((condition, is_by_key)) = self.link(&source, &right) else { continue };
            let kind = self.choices.pick(&["", "", "", "LEFT ", "LEFT ", "RIGHT ", "FULL ", "SEMI ", "ANTI "]);
            source.text += &format!(" {kind}JOIN {} ON {condition}", right.text);
            if !matches!(kind, "SEMI " | "ANTI ") {
                source.rows = if is_by_key { 0 } else { source.rows * right.rows } + source.rows + right.rows;
                source.columns.iter_mut().for_each(|own| own.is_unique &= is_by_key && matches!(kind, "" | "LEFT "));
                source.columns.extend(right.columns.into_iter().map(|own| Column { is_unique: false, ..own }));
            }
        }
        if depth > 0 && source.rows < MOST_PAIRS && self.choices.one_in(10) {
            let inner = self.correlated(&source, depth - 1);
            let right = if self.choices.one_in(2) { self.aggregation(inner) } else { self.first_rows(inner) };
            let right = self.aliased(Source { text: format!("({})", right.text), ..right });
            source.text += &format!(" {}JOIN LATERAL {} ON true", self.choices.pick(&["", "LEFT "]), right.text);
            source.rows *= right.rows.max(1);
            source.columns.extend(right.columns);
            source.columns.iter_mut().for_each(|own| own.is_unique = false);
        }
        if source.rows < MOST_PAIRS && self.choices.one_in(12) {
            let (outer, array) = (self.choices.pick(&["", "OUTER "]), self.column(&source, Type::Array));
            self.aliases += 1;
            let name = format!("v{}", self.aliases);
            source.text += &format!(" LATERAL VIEW {outer}explode({array}) q{} AS {name}", self.aliases);
            source.columns.push(Column { name, kind: Type::Integer, is_unique: false });
            source.columns.iter_mut().for_each(|own| own.is_unique = false);
            source.rows *= 4;
        }
        source
    }

    /// A condition between two sources, and whether each left row meets at most one right row.
    fn link(&mut self, left: &Source, right: &Source) -> Option<(String, bool)> {
        let is_small = left.rows * right.rows <= MOST_PAIRS;
        let key = right.columns.iter().find(|column| column.is_unique).filter(|_| !is_small || self.choices.one_in(2));
        let mut parts = Vec::new();
        match key {
            Some(key) => parts.push(format!("{} = {}", self.expression(left, Type::Integer, 1), key.name)),
            None if !is_small => return None,
            None => {}
        }
        for _ in usize::from(key.is_some())..self.choices.pick(&[1, 1, 1, 2]) {
            let kind = if self.choices.one_in(2) { self.any_type() } else { Type::Integer };
            let operator = if self.choices.one_in(4) { self.comparison() } else { "=" };
            parts.push(format!("{} {operator} {}", self.expression(left, kind, 1), self.column(right, kind)));
        }
        if self.choices.one_in(5) {
            parts.push(
                self.predicate(&Source { columns: [&left.columns[..], &right.columns].concat(), ..left.clone() }, 1),
            );
        }
        Some((parts.join(" AND "), key.is_some()))
    }

    /// What follows `FROM` in a subquery, which may mention `outer`.
    fn correlated(&mut self, outer: &Source, depth: usize) -> Source {
        let mut inner = self.relation(depth);
        let link = if self.choices.one_in(3) { None } else { self.link(outer, &inner) };
        let own = self.choices.one_in(3).then(|| self.condition(&inner, depth));
        let conditions: Vec<_> = link.map(|(condition, _)| condition).into_iter().chain(own).collect();
        if !conditions.is_empty() {
            inner.text += &format!(" WHERE {}", conditions.join(" AND "));
        }
        inner
    }

    /// The least or greatest two values of an expression.
    fn first_rows(&mut self, source: Source) -> Source {
        self.misleads_spark |= source.text.contains(" = ");
        let kind = self.any_type();
        let query = select("", &[(self.expression(&source, kind, 1), kind)], &source.text, 2);
        Source { text: format!("{} ORDER BY 1{} LIMIT 2", query.text, self.choices.pick(&["", " DESC"])), ..query }
    }

    fn scalar_subquery(&mut self, outer: &Source, depth: usize) -> (String, Type) {
        let inner = self.correlated(outer, depth);
        if self.choices.one_in(5) {
            let first = self.first_rows(inner);
            return (format!("({}1)", first.text.trim_end_matches('2')), first.columns[0].kind);
        }
        let (value, kind) = self.aggregate(&inner, "");
        (format!("(SELECT {value} FROM {})", inner.text), kind)
    }

    fn condition(&mut self, source: &Source, depth: usize) -> String {
        if depth == 0 || !self.choices.one_in(2) {
            return self.predicate(source, 1);
        }
        let not = self.choices.pick(&["", "NOT "]);
        let test = match self.choices.below(3) {
            0 => format!("{not}EXISTS (SELECT 1 FROM {})", self.correlated(source, depth - 1).text),
            1 => {
                let inner = self.correlated(source, depth - 1);
                let count = if source.rows * inner.rows <= MOST_PAIRS { self.choices.pick(&[1, 1, 2]) } else { 1 };
                let kinds: Vec<_> =
                    (0..count).map(|_| self.choices.pick(&[Type::Integer, Type::Text, Type::Double])).collect();
                let [own, other] =
                    [source, &inner].map(|side| kinds.iter().map(|kind| self.column(side, *kind)).collect::<Vec<_>>());
                format!("({}) {not}IN (SELECT ({}) FROM {})", own.join(", "), other.join("), ("), inner.text)
            }
            _ => {
                let (value, kind) = self.scalar_subquery(source, depth - 1);
                format!("{} {} {value}", self.column(source, kind), self.comparison())
            }
        };
        if self.choices.one_in(4) { format!("({test} OR {})", self.predicate(source, 0)) } else { test }
    }
}

fn select(quantifier: &str, items: &[(String, Type)], rest: &str, rows: usize) -> Source {
    let column = |(place, (_, kind)): (usize, &(String, Type))| Column {
        name: format!("c{place}"),
        kind: *kind,
        is_unique: false,
    };
    let columns: Vec<_> = items.iter().enumerate().map(column).collect();
    let list: Vec<_> =
        items.iter().zip(&columns).map(|((value, _), column)| format!("{value} AS {}", column.name)).collect();
    Source { text: format!("SELECT {quantifier}{} FROM {rest}", list.join(", ")), columns, rows }
}
