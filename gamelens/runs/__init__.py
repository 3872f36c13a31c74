"""Settings files, tables and the run folder: all reading and writing of files."""
