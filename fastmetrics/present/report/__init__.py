"""The report for clinicians: one HTML file that needs no network."""
