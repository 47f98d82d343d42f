"""Topics and mixes estimated again, with the reply tree as a prior."""
