"""Every figure, and the HTML report."""
