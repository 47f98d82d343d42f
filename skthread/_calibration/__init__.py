"""Choosing the pseudo-counts on held-out words, and measuring what they gain."""
