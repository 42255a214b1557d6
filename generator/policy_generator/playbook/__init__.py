"""A policy as tables that code can run: their types, and compiling, evaluating and mutating them."""
