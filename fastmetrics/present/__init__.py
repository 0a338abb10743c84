"""What people look at: the plots and the report."""
