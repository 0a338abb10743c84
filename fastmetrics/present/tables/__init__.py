"""Tables for people: one set of sections, written in each format."""
