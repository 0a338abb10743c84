"""From what users hold (arrays, tables, files) to `Columns`. Every check on the data is made here."""
