"""The experiments of the two papers that Tactful follows, as recipes over the one training loop."""
