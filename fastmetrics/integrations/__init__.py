"""Adapters for other libraries. Each imports its library when it is itself imported."""
