"""What earns a payoff: matches with some inputs hidden, or some agents replaced, as coalition games."""
