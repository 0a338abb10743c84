"""The metrics, one file per family. Every file here is loaded, and each class with a `name` joins the catalog."""
