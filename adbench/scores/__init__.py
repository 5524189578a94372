"""From stored probabilities to scores, intervals and tests. See docs/statistics.md."""
