//! Relational operators: code generators beside their run-time structures.
