"""What people look at: tables, plots and the report."""
