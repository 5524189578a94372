"""From splits to predictions: planning fits, preparing their inputs, and running them."""
