"""Reading and writing the small files that users keep."""
