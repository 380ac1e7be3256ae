"""The jobs that the dock, the command line and scripts share. None of them needs Qt."""
