"""The paper's tables and comparisons, as runs that are trained once and shared."""
