//! Typed expressions, their emitter, and Spark's functions and casts.
