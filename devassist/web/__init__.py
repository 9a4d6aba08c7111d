"""`devassist serve`: an HTTP API and a page over the runs of one folder. It needs the `web` extra."""
