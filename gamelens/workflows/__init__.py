"""One function for each command: settings in, folder out. Only this package joins the others."""
