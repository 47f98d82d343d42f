"""Cleaning and tokenising. `skthread.text` has the public part."""
