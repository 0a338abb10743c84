"""Sample sets: k evaluations at once, which answer the few questions that metrics ask."""
