"""One module for each subcommand. Each imports its library only when it runs."""
