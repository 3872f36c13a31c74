"""The reports of tournaments, comparisons and studies: a description of each kind, and what they share."""
