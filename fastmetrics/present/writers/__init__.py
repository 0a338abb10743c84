"""The formats of files. Each takes sections alone, and keeps users' text from becoming markup or a formula."""
