//! Snapshots of physical plans. The SQL tests check that they give the right rows.

mod shop;

use std::sync::Arc;

use sinter_functions::Context;

use crate::analyzer::analyze;
use crate::ast::Statement;
use crate::logical::Query;
use crate::optimizer::optimize;
use crate::parser::{Parameters, parse_schema, parse_statement};

fn physical(sql: &str) -> Query {
    let context = Context {
        settings: Arc::default(),
        now: 0,
        ignores_seeds: false,
        database: "default".into(),
        parse_type: parse_schema,
    };
    let Statement::Query(parsed) = parse_statement(sql, &Parameters::default()).unwrap() else { panic!("not a query") };
    let analyzed = analyze(&parsed, &shop::Shop::new(), &context).unwrap();
    let planned = super::plan(optimize(analyzed.clone(), &context).unwrap(), &context).unwrap();
    assert_eq!(planned.root.output().len(), analyzed.root.output().len());
    planned.for_each_node(|node| assert!(node.rows().is_some(), "no estimate for {}", node.operator()));
    planned
}

/// The snapshot has each of the statements in `script`, and then its plan.
fn check(name: &str, script: &str) {
    let statements = script.split(';').map(|sql| sql.lines().map(str::trim).collect::<Vec<_>>().join("\n"));
    let plans: String = statements.map(|sql| format!("{}\n\n{}\n\n", sql.trim(), physical(&sql))).collect();
    insta::assert_snapshot!(name, plans);
}

#[test]
fn predicates() {
    check(
"predicates",
        "-- The zero check stays first.
        SELECT item FROM (SELECT * FROM sales WHERE units != 0) WHERE item % units = 1 + 1;
        -- A comparison moves to the column's own type.
        SELECT item FROM sales WHERE units > 2.5 AND shop <= 7e0;
        -- Nothing passes a random sample.
        SELECT item FROM (SELECT * FROM sales WHERE rand(1) < 0.5) WHERE units = 1;
        -- Nor a limit.
        SELECT id FROM (SELECT * FROM items ORDER BY size LIMIT 5) WHERE brand = 1;
        -- A test is copied to an equal column.
        SELECT units FROM sales JOIN items ON item = id WHERE id < 10;
        -- Each table gets its part of a disjunction.
        SELECT 1 FROM sales, items WHERE (item = id AND brand = 1 AND units = 2) OR (item = id AND brand = 3 AND units = 4);
        -- A test that rejects padding makes an inner join.
        SELECT units FROM sales LEFT JOIN items ON item = id WHERE size > 45;
        -- One that accepts it does not.
        SELECT units FROM sales LEFT JOIN items ON item = id WHERE size IS NULL;
        -- One that accepts only padding makes an anti join.
        SELECT units FROM sales LEFT JOIN items ON item = id WHERE id IS NULL;
        -- A join that adds nothing is dropped.
        SELECT units FROM sales LEFT JOIN items ON item = id;
        -- So is a branch that has no rows.
        SELECT id FROM (SELECT id, 'i' AS kind FROM items UNION ALL SELECT id, 'b' FROM buyers) WHERE kind = 'b';
        -- A common table keeps the rows that any reader wants.
        WITH t AS (SELECT item, shop, max(units) AS most FROM sales GROUP BY item, shop)
        SELECT a.item FROM t a, t b WHERE a.item = b.item AND a.shop = 1 AND b.shop = 2 AND a.most < b.most;
        -- The window learns how many rows are wanted.
        SELECT id FROM (SELECT id, rank() OVER (PARTITION BY brand ORDER BY size) AS r FROM items) WHERE r < 3"
    );
}

#[test]
fn subqueries() {
    check(
        "subqueries",
        "SELECT id FROM items WHERE size > (SELECT max(units) FROM sales);
        SELECT id FROM items WHERE EXISTS (SELECT * FROM sales WHERE item = id AND units != size);
        -- Neither side has NULLs.
        SELECT id FROM items WHERE id NOT IN (SELECT item FROM sales);
        -- Both have.
        SELECT id FROM buyers WHERE city NOT IN (SELECT coupon FROM sales);
        -- Here NULL is as good as false.
        SELECT id FROM buyers WHERE city IN (SELECT coupon FROM sales) OR id = 1;
        -- An item without sales counts zero.
        SELECT id, (SELECT count(*) FROM sales WHERE item = id) FROM items;
        SELECT id, (SELECT units FROM sales WHERE item = id ORDER BY buyer LIMIT 1) FROM items;
        -- No equality: once for each distinct city.
        SELECT id, (SELECT max(size) FROM items WHERE brand < city) FROM shops",
    );
}

#[test]
fn joins() {
    check(
"joins",
        "-- The most selective table is probed first.
        SELECT b.name, i.name, s.name FROM buyers b, shops s, items i, sales
        WHERE buyer = b.id AND shop = s.id AND item = i.id AND brand = 7 AND s.city < 10;
        -- A semi join goes to the table that it tests.
        SELECT units FROM sales JOIN buyers b ON buyer = b.id WHERE b.city IN (SELECT city FROM shops);
        -- A projection is no obstacle.
        SELECT x FROM (SELECT item, units + city AS x FROM sales JOIN buyers ON buyer = id) JOIN items ON item = id WHERE brand = 1;
        -- Duplicates do not matter here.
        SELECT DISTINCT brand FROM items JOIN sales ON item = id WHERE units = 1;
        -- A common table that only grows is cheaper to compute for each reader.
        WITH t AS (SELECT a.item, a.buyer FROM sales a, sales b WHERE a.buyer = b.buyer AND a.shop != b.shop)
        SELECT name FROM items WHERE brand = 1 AND id IN (SELECT item FROM t) AND size IN (SELECT buyer FROM t);
        -- What a condition makes of one row is computed before the pairs.
        SELECT count(*) FROM items i JOIN shops s ON upper(i.name) LIKE s.name || '%';
        -- What can fail waits for all the joins.
        SELECT units FROM sales, items i, shops s WHERE item = i.id AND shop = s.id AND s.city = 1 AND units % size = 0"
    );
}

#[test]
fn aggregates() {
    check(
        "aggregates",
        "SELECT shop, count(DISTINCT buyer), max(units) FROM sales GROUP BY shop;
        SELECT count(DISTINCT buyer), count(DISTINCT item), max(units) FROM sales;
        -- The id determines the name.
        SELECT id, name, count(*) FROM items JOIN shops USING (name, id) GROUP BY id, name;
        -- Sales are counted before the join.
        SELECT id, count(units) FROM buyers LEFT JOIN sales ON buyer = id GROUP BY id;
        -- But not by an argument that can fail.
        SELECT name, max(item % units) FROM buyers JOIN sales ON buyer = id GROUP BY name;
        SELECT shop, units, count(*) FROM sales GROUP BY ROLLUP (shop, units);
        -- Many groups: each level comes from the one before.
        SELECT item, shop, max(units) FROM sales GROUP BY ROLLUP (item, shop);
        -- Many filters on a column of few values: its groups are filtered instead.
        SELECT * FROM (SELECT shop, units FROM sales) PIVOT (count(*) FOR units IN (1, 2, 3, 4, 5, 6, 7, 8));
        -- These share the filtered rows.
        SELECT (SELECT count(DISTINCT item) FROM sales WHERE shop = 1), (SELECT count(DISTINCT item) FROM sales WHERE shop = 2);
        -- One scan serves both.
        SELECT (SELECT count(*) FROM sales WHERE units = 1), (SELECT max(item) FROM sales WHERE units = 2)",
    );
}

#[test]
fn a_long_list_of_tables_needs_no_cross_join() {
    let count = 150;
    let tables: Vec<_> = (0..count).map(|at| format!("items t{}", at * 7 % count)).collect();
    let chain: Vec<_> = (1..count).map(|at| format!("t{}.brand = t{at}.id", at - 1)).collect();
    let plan = physical(&format!("SELECT t0.id FROM {} WHERE {}", tables.join(", "), chain.join(" AND "))).to_string();
    assert_eq!(plan.matches("HashJoin").count(), count - 1);
}
