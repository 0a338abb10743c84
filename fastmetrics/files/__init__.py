"""Files as people save them, to `Columns`. No row is dropped or reinterpreted in silence."""
