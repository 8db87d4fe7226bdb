//! The seeds of random functions that are given none.
//!
//! A DataFrame's plan is analysed again for each frame that is derived from it, and must give them all the same rows,
//! as in Spark. So a seed is a hash of where its call stands.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use sinter_functions::random::fresh_seed;

use super::Analyzer;
use crate::ast;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

impl Analyzer<'_> {
    pub(super) fn in_plan<T>(&mut self, plan: &ast::Plan, body: impl FnOnce(&mut Self) -> T) -> T {
        let enclosing = std::mem::replace(&mut self.current_plan, plan.identity());
        let result = body(self);
        self.current_plan = enclosing;
        result
    }

    /// For a call in the current operator, or for the operator itself.
    pub(super) fn seed(&self, call: Option<&ast::Expr>) -> i64 {
        if self.context.ignores_seeds {
            return fresh_seed();
        }
        HASHER.hash_one((self.surroundings.mention, self.current_plan, call.map(ast::Expr::identity))) as i64
    }
}
