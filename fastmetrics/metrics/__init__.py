"""Formulas, areas and cut-points: from counts to numbers."""
