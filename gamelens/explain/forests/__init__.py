"""Sums of trees: each library's as plain arrays, and their exact Shapley values."""
