"""Assembling one scenario for each rule that the wording gave."""
