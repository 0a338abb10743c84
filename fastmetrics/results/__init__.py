"""What the user holds, and how it prints."""
