"""Contexts, the smoothing formula, the switch and refinement."""
